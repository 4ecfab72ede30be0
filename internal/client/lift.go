package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/line"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

// ErrNoLine is in the error for an id or a key that names no line.
var ErrNoLine = errors.New("no line")

// Find returns the line whose id starts with prefix, as of the last look or change.
func (c *Client) Find(prefix string) (*line.Held, error) {
	clean := strings.ToLower(strings.Trim(prefix, " \t\r\n()"))
	found := slices.DeleteFunc(c.ledger.Lines(), func(h *line.Held) bool { return clean == "" || !strings.HasPrefix(h.ID, clean) })
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%w has an id that starts with %q\nhint: meshd log lists the lines held", ErrNoLine, prefix)
	case 1:
		return found[0], nil
	}
	var candidates []string
	for _, h := range found {
		candidates = append(candidates, fmt.Sprintf("%.12s (%s from %s)", h.ID, steer.Printable(string(h.Kind)), h.Name))
	}
	return nil, fmt.Errorf("%q is the start of %d ids: %s", prefix, len(found), words.List(candidates))
}

// LiftOrder returns the order that ends a pause, a veto or a tell, wherever it went or on
// this machine alone. Given a rule's name, it returns the one that switches that off here.
func (c *Client) LiftOrder(idPrefix string, hereOnly bool) (steer.Order, error) {
	if order, ok := liftQuery.ask(context.Background(), c, liftArgs{idPrefix, hereOnly}); ok {
		return order, nil
	}
	if order, found, err := c.liftRule(idPrefix, hereOnly); found {
		return order, err
	}
	h, err := c.Find(idPrefix)
	if err != nil {
		if inForce := c.ledger.Rules(); len(inForce.Team.Rules)+len(inForce.Own.Rules) > 0 {
			err = fmt.Errorf("%w\nhint: no rule is called that: meshd rules lists them", err)
		}
		return steer.Order{}, err
	}
	if !h.Kind.Liftable() {
		return steer.Order{}, fmt.Errorf("%.8s is a %s, and only a pause, a stop, a veto or a tell can be lifted", h.ID, steer.Printable(string(h.Kind)))
	}
	if hereOnly && !h.ForThisMachine {
		return steer.Order{}, fmt.Errorf("%.8s is for %s, and does not hold on this machine\nhint: leave out --here to end it there", h.ID, c.Team().Describe(h.To))
	}
	order := steer.Order{Kind: steer.Lift, To: steer.Address{Node: h.To.Node}, Lifts: h.ID}
	if hereOnly || h.LocalOnly {
		order.To.Node = steer.Here
	}
	return order, nil
}

// withLifts returns the orders, and after them the lifts that they need. An order replaces
// the earlier lines with its key only where it goes, and only while it is in the log itself.
func (c *Client) withLifts(orders []steer.Order) []steer.Order {
	all := slices.Clone(orders)
	for _, order := range orders {
		for _, h := range c.withKey(order.Key) {
			if order.To.Node == steer.Here && !h.LocalOnly || h.Long() {
				all = append(all, steer.Order{Kind: steer.Lift, To: steer.Address{Node: h.To.Node}, Lifts: h.ID})
			}
		}
	}
	return all
}

// Weakens reports whether an order would replace a line that stands, and do less than that in any way.
func (c *Client) Weakens(order steer.Order) bool {
	// The same --until gives a slightly different end each time.
	const slack = 2 * time.Second
	next := steer.Message{Order: order, MS: c.ledger.Now().Add(slack).UnixMilli()}
	return slices.ContainsFunc(c.withKey(order.Key), func(h *line.Held) bool {
		next.Text = h.Text
		if h.To.Node == steer.Here && order.To.Node == h.Node {
			next.To.Node = steer.Here
		}
		same := h.SaysTheSame(&next.Order) && h.Stop == order.Stop && h.Park == order.Park && h.AlsoNew == order.AlsoNew
		return !same || next.Expires() < h.Expires()
	})
}

// withKey returns this machine's lines with a key that have not been lifted or replaced, nor expired.
func (c *Client) withKey(key string) []*line.Held {
	if key == "" {
		return nil
	}
	self := c.Team().Self
	return c.standing(func(h *line.Held) bool { return h.Key == key && h.Sender == self })
}

func (c *Client) standing(want func(*line.Held) bool) []*line.Held {
	now := c.ledger.Now()
	return slices.DeleteFunc(c.ledger.Lines(), func(h *line.Held) bool {
		// One that was lifted here alone still holds elsewhere.
		by := c.line(h.EndedBy)
		ended := by != nil && (h.LocalOnly || !by.LocalOnly || by.Kind != steer.Lift)
		return !want(h) || ended || h.Expired(now)
	})
}

func (c *Client) line(id string) *line.Held {
	hash, _ := membership.ParseID(id)
	return c.ledger.Line(hash)
}

// Keyed returns the id of this machine's line with a key, or "" if none stands.
func (c *Client) Keyed(key string) string { return lastID(c.withKey(key)) }

// FindKey returns the id of the line with a key that a person typed, who may have the letter
// case wrong. It is this machine's if there is one, and otherwise that of the one member who has one.
func (c *Client) FindKey(key string) (string, error) {
	self := c.Team().Self
	lines := c.standing(func(h *line.Held) bool {
		return h.Key != "" && strings.EqualFold(h.Key, key) && (h.Sender == self || h.Counts())
	})
	for _, better := range []func(*line.Held) bool{
		func(h *line.Held) bool { return h.Sender == self },
		func(h *line.Held) bool { return h.Key == key },
	} {
		if slices.ContainsFunc(lines, better) {
			lines = slices.DeleteFunc(lines, func(h *line.Held) bool { return !better(h) })
		}
	}
	if len(lines) == 0 {
		return "", fmt.Errorf("there is %w with the key %q that still stands\nhint: meshd status lists the keys", ErrNoLine, key)
	}
	if slices.ContainsFunc(lines, func(h *line.Held) bool { return h.Sender != lines[0].Sender }) {
		var candidates []string
		for _, h := range lines {
			candidates = append(candidates, fmt.Sprintf("%.8s from %s", h.ID, steer.Printable(h.Name)))
		}
		return "", fmt.Errorf("several members have sent a line with the key %q: %s\nhint: lift each by its id", key, words.List(candidates))
	}
	return lastID(lines), nil
}

func lastID(lines []*line.Held) string {
	if len(lines) == 0 {
		return ""
	}
	return lines[len(lines)-1].ID
}
