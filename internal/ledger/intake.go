package ledger

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/membership"
)

// Offered is a line from another machine that has been through the checks.
type Offered struct {
	line *line.Line
	err  error
}

// Valid reports whether the line is a member's own, and so may be passed on.
func (o Offered) Valid() bool { return o.err == nil }

// Steers reports whether the line is of the class that goes first.
func (o Offered) Steers() bool { return o.Valid() && o.line.Class == line.Steer }

// Check is the one way in for a line from another machine, whichever protocol
// brought it. It does the costly part under no lock. It reports false for a
// line that there is no need to commit: one that is held, or would be pruned.
func (l *Ledger) Check(raw []byte) (o Offered, commit bool) {
	ln, err := line.Parse(raw)
	if err == nil && ln.LocalOnly {
		err = errors.New("the line was for its sender's machine alone")
	}
	l.mu.Lock()
	self, roster, held, wanted := l.team.Key(), l.shared(), l.log.byHash[ln.Hash], l.log.wants(ln, l.opts.Now())
	same := held != nil && bytes.Equal(held.held.Raw, raw)
	l.mu.Unlock()
	if err == nil && same {
		err = fromMember(ln, roster)
	} else if err == nil {
		err = verify(ln, roster)
	}
	// Any other line is refused by the policy, which cannot tell these from the ones that came in time.
	if err == nil && !same && ln.Kind.Traits().Ends && ln.Sender != self && roster.Revoked(self) {
		err = errors.New("this machine is no longer a member")
	}
	return Offered{ln, err}, err != nil || wanted
}

func verify(ln *line.Line, roster *membership.Roster) error {
	if roster != nil {
		if err := ln.Verify(roster.Collective()); err != nil {
			return err
		}
	}
	return fromMember(ln, roster)
}

func fromMember(ln *line.Line, roster *membership.Roster) error {
	if roster == nil {
		return errors.New(`this machine is set to share = "local"`)
	}
	if _, ok := roster.Member(ln.Sender); !ok {
		return errors.New("the sender is not a member")
	}
	return nil
}

// recover checks a line that is in the log's file with no record of its arrival.
func (l *Ledger) recover(raw []byte) *line.Line {
	ln, err := line.Parse(raw)
	switch roster := l.team.Roster(); {
	case err != nil:
	case ln.LocalOnly && ln.Sender != l.team.Key():
		err = errors.New("the line was for its sender's machine alone")
	case ln.LocalOnly:
		err = ln.Verify(membership.Key{})
	case ln.Sender == l.team.Key() && roster != nil:
		err = ln.Verify(roster.Collective())
	default:
		err = verify(ln, roster)
	}
	if err != nil {
		l.dirty.refuse(refusal(ln, err.Error()))
		return nil
	}
	return ln
}

func farAhead(ln *line.Line, now time.Time) bool { return ln.Kept() > now.Add(farthest).UnixMilli() }

// unwanted reports whether a line is to leave the log before its time: it is a
// revoked member's, or is dated years ahead. A clock that was set back by years
// must not release a brake, so a steer that was in time when it came stays.
func (l *Ledger) unwanted(ln *line.Line, now time.Time) bool {
	roster, own := l.team.Roster(), ln.Sender == l.team.Key()
	if !own && roster != nil && roster.Revoked(ln.Sender) {
		return true
	}
	brakes := own && (ln.Blocks() || len(ln.Ends) > 0)
	return farAhead(ln, now) && (!brakes || ln.MS > ln.Arrived+farthest.Milliseconds())
}

func refusal(ln *line.Line, reason string) admission.Refusal {
	return admission.Refusal{ID: ln.ID, Kind: ln.Kind, Node: ln.Node, Reason: reason, MS: ln.MS}
}

// Commit stores a batch of checked lines and admits or refuses each, with one
// append and one wait for the disk.
func (l *Ledger) Commit(ctx context.Context, batch ...Offered) error {
	return l.transact(ctx, func() error {
		now := l.opts.Now()
		var lines, dropped []*line.Line
		taken := map[[32]byte]bool{}
		for _, o := range batch {
			if o.err == nil {
				o.err = fromMember(o.line, l.shared()) // The roster may have changed since the check.
			}
			if o.err == nil && farAhead(o.line, now) {
				o.err = errors.New("the line is dated over a year ahead of this machine's clock")
			}
			switch {
			case o.err != nil:
				l.dirty.refuse(refusal(o.line, o.err.Error()))
			case taken[o.line.Hash] || !l.log.wants(o.line, now):
			case l.log.dropped(o.line):
				taken[o.line.Hash], dropped = true, append(dropped, o.line)
			default:
				taken[o.line.Hash], lines = true, append(lines, o.line)
			}
		}
		if err := l.log.append(lines, now, l.took); err != nil {
			return err
		}
		// A sender whose clock was set back dates a line among those that it has dropped, and sends a new keep line with it.
		return l.log.append(slices.DeleteFunc(dropped, l.log.dropped), now, l.took)
	})
}
