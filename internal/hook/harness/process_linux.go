package harness

import (
	"os"
	"strconv"
	"strings"
)

func inspectProcess(pid int) (process, error) {
	dir := "/proc/" + strconv.Itoa(pid)
	cmdline, err := os.ReadFile(dir + "/cmdline")
	if err != nil {
		return process{}, err
	}
	status, err := os.ReadFile(dir + "/status")
	if err != nil {
		return process{}, err
	}
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	field, _, _ := strings.Cut(rest, "\n")
	parent, err := strconv.Atoi(field)
	return process{parent, strings.Split(strings.TrimSuffix(string(cmdline), "\x00"), "\x00")}, err
}
