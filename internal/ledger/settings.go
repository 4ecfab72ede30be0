package ledger

import (
	"time"

	"meshd/internal/config"
	"meshd/internal/index"
	"meshd/internal/privacy"
	"meshd/internal/store"
)

// refreshConfig takes up config.toml if it has changed. A mistake in it is an error unless the ledger is lenient.
func (l *Ledger) refreshConfig() error {
	now, stamp := l.opts.Now(), store.StampOf(l.dir.Path(store.Config))
	if l.midSave(stamp) {
		return nil
	}
	// A file can become readable again with no change to its stamp.
	if stamp == l.seen.config && l.mistake == nil && !l.sound.IsZero() {
		l.sound = now
		return nil
	}
	c, err := config.Load(l.dir, l.opts.Home)
	unchanged := l.mistake != nil && stamp == l.seen.config
	l.mistake = err
	switch {
	case err == nil:
		l.sound = now
	case !l.opts.Lenient:
		return err
	case unchanged:
		return nil
	default:
		c = config.Recall(l.dir, index.ReadPrivate(l.dir))
	}
	l.config, l.seen.config = c, stamp
	l.dirty.verdicts, l.dirty.private = true, true
	return nil
}

// midSave reports whether the settings have only just vanished, as they do while some editors save them.
func (l *Ledger) midSave(config store.Stamp) bool {
	if config.Size > 0 || l.seen.config.Size == 0 {
		l.vanished = time.Time{}
		return false
	}
	if l.vanished.IsZero() {
		l.vanished = l.opts.Now()
	}
	return l.opts.Now().Sub(l.vanished) < saveWait
}

// Privacy returns what the team may be told. It looks at the settings first, so
// that it covers a session which started right after they were saved.
func (l *Ledger) Privacy() *privacy.Rules {
	l.mu.Lock()
	_ = l.refreshConfig() // The next transaction reports it.
	settings := privacy.Settings{Config: l.config, Unreadable: l.mistake != nil || !l.vanished.IsZero(), LastGood: l.sound}
	l.mu.Unlock()
	return privacy.Of(l.dir, l.opts.Home, settings)
}
