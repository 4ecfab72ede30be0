package agents

import (
	"path"
	"slices"
	"strings"
)

const (
	// sshValued are the options of ssh that take a value.
	sshValued = "BbcDEeFIiJLlmOoPpQRSWw"
	// sshIdle are those with which it runs no command: tunnels, subsystems such as sftp, and questions to ssh itself.
	sshIdle = "NWVGOQs"
)

// runsRemotely reports whether the arguments of ssh start work on another host.
// The far end of a copy or a push does not count, since it only waits for its client.
func runsRemotely(args []string) bool {
	var operands []string
	// Options may come after the host too, but not after the command's first word.
	for len(args) > 0 && len(operands) < 2 {
		arg := args[0]
		args = args[1:]
		letters, isOption := strings.CutPrefix(arg, "-")
		if !isOption {
			operands = append(operands, arg)
			continue
		}
		if i := strings.IndexAny(letters, sshValued); i >= 0 {
			if i == len(letters)-1 && len(args) > 0 {
				args = args[1:]
			}
			letters = letters[:i+1]
		}
		if strings.ContainsAny(letters, sshIdle) {
			return false
		}
	}
	command := strings.Fields(strings.Join(slices.Concat(operands[min(1, len(operands)):], args), " "))
	if len(command) == 0 {
		return true // It reads commands from its input.
	}
	switch path.Base(command[0]) {
	case "git-upload-pack", "git-receive-pack", "git-upload-archive", "git-lfs-authenticate", "git-lfs-transfer":
		return false
	case "rsync":
		return !slices.Contains(command, "--server")
	case "scp":
		return !slices.Contains(command, "-t") && !slices.Contains(command, "-f")
	}
	return true
}
