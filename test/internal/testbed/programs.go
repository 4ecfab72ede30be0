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

	// helper and engine are made on first use, since most tests need neither.
	helper func() error
	engine func() (*engine, error)
	image  string
}

// Build builds the programs into a temporary folder.
func Build(ctx context.Context) (*Programs, error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot find the module: %w", err)
	}
	p := &Programs{Root: filepath.Dir(strings.TrimSpace(string(module)))}
	if p.Dir, err = os.MkdirTemp("", "meshd-programs"); err != nil {
		return nil, err
	}
	if err := p.build(ctx, p.Dir, nil, "./cmd/meshd", "./cmd/meshd-hook"); err != nil {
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
