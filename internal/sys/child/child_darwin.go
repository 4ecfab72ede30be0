package child

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
