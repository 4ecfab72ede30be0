package harness

import (
	"encoding/binary"
	"io"
	"strings"

	"golang.org/x/sys/unix"
)

func inspectProcess(pid int) (process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return process{}, err
	}
	if len(raw) < 4 {
		return process{}, io.ErrUnexpectedEOF
	}
	// The layout is argc, the program's path, padding, the arguments, and then
	// the environment.
	argc := int(binary.NativeEndian.Uint32(raw))
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return process{int(info.Eproc.Ppid), words[:min(argc, len(words))]}, nil
}
