package mesh

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"meshd/membership"
)

var (
	errUnreachable = errors.New("cannot reach the inviter")
	errRefused     = errors.New("the inviter refused")
)

type joinRequest struct {
	Secret []byte `json:"secret"`
	Name   string `json:"name"`
	// Steers asks for the lines of class 0 too.
	Steers bool `json:"steers,omitempty"`
}

// A joinAnswer follows the roster's edits and the members' addresses, unless it is a refusal.
type joinAnswer struct {
	Granted bool   `json:"granted,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Join redeems a ticket for key under the given name, without listening on any
// port. It returns edits by which key is a member of the ticket's collective,
// and what [AddressBook.Load] must return for the newcomer to find the others.
// After an error it is safe to try again with the same key.
func Join(ctx context.Context, key ed25519.PrivateKey, t membership.Ticket, name string) (edits []membership.Edit, addressBook []byte, err error) {
	return JoinWith(ctx, key, t, name, nil)
}

// JoinWith is [Join], and also gives steer each line of class 0 that the inviter holds, unverified.
func JoinWith(ctx context.Context, key ed25519.PrivateKey, t membership.Ticket, name string, steer func(line []byte)) (edits []membership.Edit, addressBook []byte, err error) {
	w, hangUp, err := call(ctx, key, t.Inviter, t.Addrs, protoJoin)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w\nhint: %s", errUnreachable, err, joinHint(t))
	}
	defer hangUp()
	err = w.send(jsonFrame(kindJoin, joinRequest{t.Secret, name, steer != nil}))
	answer, p, lost := readParcel[joinAnswer](w.frameReader, kindAnswer, maxEdits)
	switch err = cmp.Or(ctx.Err(), err, lost); {
	case err != nil:
		return nil, nil, fmt.Errorf("%w: its answer was lost: %w\nhint: run this again", errUnreachable, brief{err})
	case !answer.Granted:
		return nil, nil, fmt.Errorf("%w: %s", errRefused, printableLines(answer.Reason))
	}
	for _, line := range p.lines {
		if steer != nil {
			steer(line)
		}
	}
	return checkGrant(t.Collective, membership.KeyOf(key), p)
}

func joinHint(t membership.Ticket) string {
	if slices.ContainsFunc(t.Addrs, Public) {
		return "the inviter must be awake and online, with its daemon running: have them run meshd doctor"
	}
	return "the ticket has only private addresses: be on the inviter's network or VPN while its daemon runs, or have them add a relay and invite again"
}

// printableLines is printable for an error, whose hint keeps a line of its own.
func printableLines(s string) string {
	if text, hint, ok := strings.Cut(s, "\nhint: "); ok {
		return printable(text) + "\nhint: " + printable(hint)
	}
	return printable(s)
}

// printable keeps another machine's words from steering a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s[:min(len(s), maxJoin)])
}

// checkGrant trusts the collective's signatures, not the inviter's word.
func checkGrant(collective, self membership.Key, p parcel) ([]membership.Edit, []byte, error) {
	edits := make([]membership.Edit, len(p.edits))
	for i, raw := range p.edits {
		var err error
		if edits[i], err = membership.ParseEdit(collective, raw); err != nil {
			return nil, nil, fmt.Errorf("the admin sent a bad edit: %w", err)
		}
	}
	roster := membership.NewRoster(collective, edits)
	if !isMember(roster, self) {
		return nil, nil, errors.New("the admin's edits do not make this machine a member")
	}
	var book []byte
	for _, raw := range p.records {
		if r, err := parseRecord(raw); err == nil && isMember(roster, r.key) {
			book = frame{kindRecord, r.raw}.appendTo(book)
		}
	}
	return roster.Edits(), book, nil
}

func (m *Mesh) serveJoin(l *link, w wire) error {
	_ = w.stream.SetReadDeadline(time.Now().Add(stallTimeout))
	request, _, err := readParcel[joinRequest](w.frameReader, kindJoin, maxJoin)
	if err != nil {
		return err
	}
	var answer []frame
	err = m.gate.work(l.ctx, m.gate.joiners, 0, func() error {
		answer = m.redeem(l, request)
		return nil
	})
	if err != nil {
		return err
	}
	if err := w.send(answer...); err != nil {
		return err
	}
	return w.stream.Close()
}

func (m *Mesh) redeem(l *link, request joinRequest) []frame {
	edits, err := m.cfg.Members.Redeem(l.ctx, l.key, request.Secret, request.Name)
	if err != nil {
		return []frame{jsonFrame(kindAnswer, joinAnswer{Reason: err.Error()})}
	}
	m.RosterChanged()
	answer := append(editFrames(edits), m.book.frames(m.cfg.Members.Roster())...)
	if request.Steers {
		answer = append(answer, m.steers()...)
	}
	return append(answer, jsonFrame(kindAnswer, joinAnswer{Granted: true}))
}

// steers returns the lines of class 0. If there are too many it returns none, since a pause without its resume would be wrong.
func (m *Mesh) steers() (frames []frame) {
	shelves, _ := m.cfg.Log.Shelves()
	room := maxEdits / 2
	for _, shelf := range slices.DeleteFunc(slices.Clone(shelves), func(s Shelf) bool { return s.Class != 0 }) {
		for _, e := range shelf.Entries {
			if line, ok := m.cfg.Log.Line(e.ID); ok {
				frames, room = append(frames, frame{kindLine, line}), room-len(line)-frameCost
			}
		}
		if room < 0 {
			return nil
		}
	}
	return frames
}
