package agents

import (
	"strings"
	"testing"
)

func TestOnlyAnSSHThatRunsACommandHasWorkElsewhere(t *testing.T) {
	for args, want := range map[string]bool{
		"prod":                              true,
		"prod ./migrate":                    true,
		"prod wget -O dump url":             true,
		"prod mysql -N -e delete":           true,
		"prod node app.js --server":         true,
		"prod rsync -a a b":                 true,
		"-i -N prod job":                    true,
		"-lNina -oSendEnv=GIT prod -- job":  true,
		"-V":                                false,
		"-NT -L 8000:x:80 prod":             false,
		"-NnL 8000:x:80 prod":               false,
		"prod -L 8000:x:80 -N":              false,
		"-W [db]:22 jump":                   false,
		"-s -- prod sftp":                   false,
		"-p 22 git@host git-receive-pack a": false,
		"prod rsync --server -v . b":        false,
		"-x -- prod scp -t b":               false,
	} {
		if got := runsRemotely(strings.Fields(args)); got != want {
			t.Errorf("ssh %s: got %v", args, got)
		}
	}
}
