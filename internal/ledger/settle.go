package ledger

import (
	"errors"
	"time"

	"meshd/admission"
	"meshd/internal/config"
	"meshd/internal/index"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/steer"
)

// dirty says what must be recomputed or written after the log has changed. A
// flag stays set until its work has succeeded, so a failed write is tried again.
type dirty struct {
	// unjudged has the new lines; verdicts is set if all are to be judged again.
	unjudged []*slot
	verdicts bool
	// steers, tells and private are set if those files are to be written anew.
	steers, tells, private bool
	// compaction is set if the log is to lose its dead lines, however few.
	compaction bool
	// newTells need only be appended.
	newTells []*slot
	refusals []admission.Refusal
	// unreported has the lines that Options.Changed has yet to hear of.
	unreported []*slot
	// unsynced has the lines that were taken up since the last wait for the disk.
	unsynced []*slot
}

func (d *dirty) everything() {
	d.verdicts, d.steers, d.tells, d.private = true, true, true, true
}

// refuse notes a refusal for the next transaction to log. A reader may never make one, so they are bounded.
func (d *dirty) refuse(r admission.Refusal) {
	d.refusals = append(d.refusals[max(len(d.refusals)-otherQuota, 0):], r)
}

func (l *Ledger) took(s *slot) {
	if h := s.held; l.opts.Stored != nil && h.Verdict.State == "" && !h.LocalOnly && h.Sender == l.seen.self {
		l.opts.Stored(h.Raw)
	}
	l.dirty.unjudged, l.dirty.unsynced = append(l.dirty.unjudged, s), append(l.dirty.unsynced, s)
	// A lift or a key changes what other lines mean.
	l.dirty.verdicts = l.dirty.verdicts || s.held.Lifts != "" || s.held.Key != ""
	l.revision++
}

// settle brings the verdicts and the derived files into line with the log.
func (l *Ledger) settle() error {
	now := l.opts.Now()
	g := l.log
	if l.dirty.compaction {
		g.unswept = true
		l.expire(now)
		l.prune(func() { g.discard(func(h *line.Held) bool { return l.unwanted(&h.Line, now) }) })
	}
	l.judge(now)
	worthIt := g.live < smallLog || g.spoilt || g.waste() > g.live/8 || now.Sub(l.compacted).Abs() > compactStep
	compact := l.dirty.compaction && g.waste() != 0 && worthIt || g.waste() > g.live+deadBytes || g.lost != nil
	// A pruned tell leaves the index when it leaves the disk, which spares a
	// member at its quota a rewrite for each line.
	l.dirty.tells, l.dirty.compaction = l.dirty.tells || compact, false

	l.lags.save(g)
	l.unwritten = l.derive(now)
	// The lines are in force by now. Nobody hears of that until they are on disk too.
	err := g.sync(l.wait, l.dirty.unsynced)
	l.refusals.Log(l.dirty.refusals...)
	l.dirty.refusals, l.dirty.unsynced = nil, nil
	if l.unwritten == nil && g.lost == nil {
		l.report()
	}
	if compact {
		l.compacted, err = now, errors.Join(err, g.compact())
		if l.unwritten == nil && g.lost == nil {
			l.report()
		}
	}
	return errors.Join(l.unwritten, err)
}

func (l *Ledger) expire(now time.Time) { l.prune(func() { l.log.expire(now) }) }

// prune runs what may take lines out of the log.
func (l *Ledger) prune(run func()) {
	before := len(l.log.byHash)
	if run(); len(l.log.byHash) != before {
		l.revision++
	}
}

// derive writes the derived files that are behind, or that someone else touched.
func (l *Ledger) derive(now time.Time) error {
	// The private folders come first, so that no line reaches a session that they hide.
	err := l.keep(&l.dirty.private, &l.seen.hidden, l.saveSettings, store.Private)
	if err != nil {
		return err
	}
	steers := l.keep(&l.dirty.steers, &l.seen.steers, func() error { return l.saveSteers(now) }, store.Admitted, store.SteerIndex)
	return errors.Join(steers, l.saveTells())
}

func (l *Ledger) keep(dirty *bool, seen *[2]store.Stamp, write func() error, files ...string) error {
	if !*dirty && l.stamps(files...) == *seen {
		return nil
	}
	err := write()
	*dirty, *seen = err != nil, l.stamps(files...)
	return err
}

func (l *Ledger) stamps(files ...string) (stamps [2]store.Stamp) {
	for i, name := range files {
		stamps[i] = store.StampOf(l.dir.Path(name))
	}
	return stamps
}

func (l *Ledger) saveSettings() error {
	_ = config.Remember(l.dir, l.config) // It only stands in for settings with a mistake.
	return index.SavePrivate(l.dir, l.config.Private())
}

func (l *Ledger) saveSteers(now time.Time) error {
	admissions := l.scratch[:0]
	counts := map[string]bool{}
	for s := range l.log.steers {
		if s.held.Counts() && !s.held.Evicted {
			admissions, counts[s.held.ID] = append(admissions, admissionOf(s.held)), true
		}
	}
	l.book.Retain(func(a *admission.Admission) bool { return counts[a.ID] })
	l.book.Admit(now, admissions...)
	l.scratch = admissions
	return index.SaveSteers(l.dir, l.book)
}

func (l *Ledger) saveTells() error {
	added := l.dirty.newTells
	l.dirty.newTells = nil
	if len(added) > 0 && !l.dirty.tells && l.stamps(store.TellIndex) == l.seen.tells {
		err := index.AppendTells(l.dir, indexTells(added))
		l.dirty.tells, l.seen.tells = err != nil, l.stamps(store.TellIndex)
		return err
	}
	l.dirty.tells = l.dirty.tells || len(added) > 0
	return l.keep(&l.dirty.tells, &l.seen.tells, func() error { return index.SaveTells(l.dir, indexTells(l.log.order)) }, store.TellIndex)
}

func indexTells(slots []*slot) (tells []*steer.Message) {
	for _, s := range slots {
		s.indexed = !s.dead && isTold(s.held)
		if s.indexed {
			tells = append(tells, &s.held.Message)
		}
	}
	return tells
}

func (l *Ledger) report() {
	var changed []*line.Held
	for _, s := range l.dirty.unreported {
		if !s.dead {
			changed = append(changed, s.held)
		}
	}
	l.dirty.unreported = nil
	if len(changed) > 0 {
		l.opts.Changed(changed)
	}
}

// steers yields the live lines of the steer class, oldest first.
func (g *log) steers(yield func(*slot) bool) {
	for _, s := range g.sorted {
		if !yield(s) {
			return
		}
	}
}
