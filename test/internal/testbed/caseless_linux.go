package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// CaselessFolder returns an empty folder on a disk that ignores letter case. It is
// NTFS through FUSE, since few kernels are built with case folding. Only the calling
// goroutine, and the programs that it starts from now on, see it mounted.
func CaselessFolder(t testing.TB) string {
	t.Helper()
	if err := CanUnshare("mkntfs", "lowntfs-3g"); err != nil {
		Lacks(t, RequireNamespaces, fmt.Errorf("cannot make a disk that ignores case: %w", err))
	}
	fuse, err := os.Open("/dev/fuse")
	if err != nil {
		t.Skip(err) // No package mends that.
	}
	_ = fuse.Close()

	dir := t.TempDir()
	image, mount := filepath.Join(dir, "image"), filepath.Join(dir, "disk")
	const imageSize = 16 << 20
	if err := errors.Join(os.Mkdir(mount, 0o700), os.WriteFile(image, nil, 0o600), os.Truncate(image, imageSize)); err != nil {
		t.Fatal(err)
	}
	if _, err := execute(nil, nil, "mkntfs", "--force", "--quick", "--quiet", image); err != nil {
		t.Fatal(err)
	}
	runtime.LockOSThread() // It stays locked, so that no other goroutine gets this namespace.
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		t.Fatal(err)
	}
	driver := exec.Command("lowntfs-3g", "-o", "ignore_case,no_detach", image, mount)
	driver.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Unmount(mount, syscall.MNT_DETACH)
		_ = driver.Process.Kill()
		_ = driver.Wait()
	})
	Local(t, nil).Wait("the disk is mounted", func() bool {
		var inner, outer syscall.Stat_t
		return syscall.Stat(mount, &inner) == nil && syscall.Stat(dir, &outer) == nil && inner.Dev != outer.Dev
	})
	return mount
}
