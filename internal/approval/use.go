package approval

import (
	"errors"
	"os"
	"slices"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

// Used reports whether an allow has let a call through.
func Used(dir store.Dir, allow string) bool {
	_, err := os.Lstat(dir.Path(store.Used, allow))
	return err == nil
}

// isSpent reports whether an allow of a request has let a call through.
func isSpent(dir store.Dir, request string, now time.Time) bool {
	return slices.ContainsFunc(Answers(dir, now), func(a *steer.Message) bool { return a.Request == request && Used(dir, a.ID) })
}

// Use takes all of some allows for one call, or none. It returns once that is on disk, so that
// neither a parallel call nor one after a crash can take them too. If another call has taken
// one, the error wraps [os.ErrExist].
func Use(dir store.Dir, allows ...string) error {
	for i, id := range allows {
		if err := store.CreateNew(dir.Path(store.Used, id)); err != nil {
			return errors.Join(err, GiveBack(dir, allows[:i]...))
		}
	}
	return nil
}

// GiveBack undoes [Use], for a call that does not go on after all.
func GiveBack(dir store.Dir, allows ...string) (err error) {
	for _, id := range allows {
		err = errors.Join(err, store.Remove(dir.Path(store.Used, id)))
	}
	return err
}
