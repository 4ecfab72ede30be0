package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// The programs that a [Command] can name.
const (
	Meshd     = "meshd"
	MeshdHook = "meshd-hook"
)

// Programs are the static builds of meshd and meshd-hook.
type Programs struct {
	// Dir holds the two programs.
	Dir string
	// Root is the repository.
	Root string
	// AsOnMacOS is set if they see no tags, and no environment of the system's own programs.
	AsOnMacOS bool

	// helper and engine are made on first use, since most tests need neither.
	helper func() error
	engine func() (*engine, error)
	image  string
}

// Build builds the programs into a temporary folder.
func Build(ctx context.Context) (*Programs, error) { return build(ctx, false) }

// BuildAsOnMacOS is Build for programs that see Linux's processes as macOS would show them.
func BuildAsOnMacOS(ctx context.Context) (*Programs, error) { return build(ctx, true) }

// Shell returns a copy of sh that is no part of the system, and so shows its environment as a harness or Node.js does.
func (p *Programs) Shell() string { return filepath.Join(p.Dir, "visible", "sh") }

func build(ctx context.Context, asOnMacOS bool) (*Programs, error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot find the module: %w", err)
	}
	p := &Programs{Root: filepath.Dir(strings.TrimSpace(string(module))), AsOnMacOS: asOnMacOS}
	if p.Dir, err = os.MkdirTemp("", "meshd-programs"); err != nil {
		return nil, err
	}
	args := []string{"./cmd/meshd", "./cmd/meshd-hook"}
	if asOnMacOS {
		overlay := filepath.Join(p.Dir, "overlay.json")
		replace := fmt.Sprintf(`{"Replace":{%q:%q}}`, p.Root+"/internal/sys/signs_linux.go", p.Root+"/test/internal/testbed/testdata/signs_as_on_macos.go")
		args, err = append([]string{"-overlay=" + overlay}, args...), os.WriteFile(overlay, []byte(replace), 0o600)
	}
	err = errors.Join(err, os.Mkdir(filepath.Dir(p.Shell()), 0o755), exec.CommandContext(ctx, "cp", "/bin/sh", p.Shell()).Run())
	if err := errors.Join(err, p.build(ctx, p.Dir, nil, args...)); err != nil {
		return nil, errors.Join(err, p.Remove())
	}
	p.helper = sync.OnceValue(func() error { return p.build(context.WithoutCancel(ctx), p.Dir, nil, helperPackage) })
	p.engine = sync.OnceValues(p.prepareEngine)
	return p, nil
}

func (p *Programs) build(ctx context.Context, into string, env []string, packages ...string) error {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", into + "/"}, packages...)...)
	cmd.Dir, cmd.Env = p.Root, append(append(os.Environ(), "CGO_ENABLED=0"), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the programs: %w\n%s", err, out)
	}
	return nil
}

// Remove deletes what was built.
func (p *Programs) Remove() (err error) {
	if p.image != "" {
		_, err = execute(nil, nil, "docker", "image", "rm", p.image)
	}
	return errors.Join(err, os.RemoveAll(p.Dir))
}
