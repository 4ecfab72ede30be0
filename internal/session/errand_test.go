package session_test

import (
	"testing"

	"meshd/internal/session"
)

func TestAnErrandMentionsOnlyWhatItsCommandCanHaveStarted(t *testing.T) {
	for _, c := range []struct {
		command, process string
		want             bool
	}{
		{"tmux new -d 'sh /srv/a/job.sh'", "/srv/a/job.sh", true},
		{"tmux new -d 'sh /srv/a/job.sh'", "/srv/b/job.sh", false},
		{"tmux new -d 'sh /srv/a/job.sh'", "/srv/a/other.sh", false},
		{"tmux new -d 'sh /srv//a/./job.sh'", "/srv/a/job.sh", true},
		{"tmux new -d /usr/bin/make all", "make all", true},
		{"tmux new -d make all", "/usr/bin/make all", true},
		{"tmux new -d make all", "make clean", false},
		{"pm2 start ./bin/job.js", "/srv/a/bin/job.js", true},
		{"tmux new -d ~/bin/job", "/home/ana/bin/job", true},
		{`tmux new -d "$PWD"/bin/job`, "/srv/a/bin/job", true},
		{"tmux new -d $(pwd)/job", "/srv/a/job", true},
		{"tmux new -d /home/$USER/job", "/home/ana/job", true},
		{"tmux new -d /srv/*/job", "/srv/a/job", true},
		{"tmux new -d", "", false},
	} {
		var e session.Errand
		e.Spell(session.Words(c.command))
		if got := e.Mentions(session.Words(c.process)...); got != c.want {
			t.Errorf("%q mentions %q: got %v", c.command, c.process, got)
		}
	}
}
