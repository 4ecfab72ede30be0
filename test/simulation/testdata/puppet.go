// Puppet is release 1's ledger and catch-up, on a clock and a network that the
// simulation plays. It is built inside that release's source.
package main

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"slices"
	"time"

	"meshd/internal/catchup"
	"meshd/internal/index"
	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

type request struct {
	Now          time.Time
	Open, Send   string
	Edits, Lines [][]byte
	Compare      []byte
	Round        bool
}

type answer struct {
	Edits, Lines [][]byte
	Compare      []byte
	Held         []string
	Holding      string
	Err          string
}

var (
	now time.Time
	l   *ledger.Ledger
)

func main() {
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var r request
		var a answer
		if in.Decode(&r) != nil {
			return
		}
		if err := serve(context.Background(), r, &a); err != nil {
			a.Err = err.Error()
		}
		if out.Encode(a) != nil {
			return
		}
	}
}

func serve(ctx context.Context, r request, a *answer) (err error) {
	if now = r.Now; r.Open != "" {
		if l, err = ledger.Open(ctx, store.Dir(r.Open), ledger.Options{Now: func() time.Time { return now }}); err != nil {
			return err
		}
	}
	if err := take(ctx, r); err != nil {
		return err
	}
	if r.Send != "" {
		sent, err := l.Send(ctx, steer.Order{Kind: steer.Kind(r.Send), Text: "from release 1"})
		if err != nil {
			return err
		}
		a.Lines = append(a.Lines, sent[0].Raw)
	}
	if r.Compare != nil {
		if err := compare(r.Compare, a); err != nil {
			return err
		}
	}
	if !r.Round {
		return nil
	}
	if err := l.Round(ctx); err != nil {
		return err
	}
	for _, h := range l.Lines() {
		a.Held = append(a.Held, h.ID)
	}
	steers, err := index.OpenSteers(l.Dir(), now)
	if err != nil {
		return err
	}
	defer steers.Close()
	if pause := steers.Holding(&steer.Session{ID: "plain"}, now); pause != nil {
		a.Holding = pause.ID
	}
	return nil
}

func take(ctx context.Context, r request) (err error) {
	var edits []membership.Edit
	for _, raw := range r.Edits {
		e, bad := membership.ParseEdit(l.Team().Roster().Collective(), raw)
		edits, err = append(edits, e), errors.Join(err, bad)
	}
	if len(edits) > 0 && err == nil {
		err = l.Edit(ctx, func(t *team.Team) error {
			_, err := t.Add(edits, now)
			return err
		})
	}
	var batch []ledger.Offered
	for _, raw := range r.Lines {
		if o, commit := l.Check(raw); commit {
			batch = append(batch, o)
		}
	}
	if len(batch) > 0 && err == nil {
		err = l.Commit(ctx, batch...)
	}
	return err
}

func compare(message []byte, a *answer) error {
	edits := catchup.Shelf{Tier: catchup.Edits}
	for _, e := range l.Team().Roster().Edits() {
		edits.Entries = append(edits.Entries, catchup.Entry{ID: e.ID()})
	}
	slices.SortFunc(edits.Entries, catchup.Compare)
	shelves := []catchup.Shelf{edits}
	lines, horizon := l.Shelves()
	for _, s := range lines {
		shelves = append(shelves, catchup.Shelf{Tier: catchup.Steers + catchup.Tier(s.Class), Node: s.Node, Quota: s.Quota, Entries: s.Entries})
	}
	turn, err := catchup.NewView(shelves, horizon, nil).Answer(message)
	a.Compare = turn.Reply
	for _, e := range l.Team().Roster().Edits() {
		if turn.Tier == catchup.Edits && slices.Contains(turn.Send, [32]byte(e.ID())) {
			a.Edits = append(a.Edits, e.Bytes())
		}
	}
	for _, id := range turn.Send {
		if turn.Tier != catchup.Edits {
			a.Lines = append(a.Lines, l.Line(id).Raw)
		}
	}
	return err
}
