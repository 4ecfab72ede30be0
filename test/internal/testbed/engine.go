package testbed

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// toolTimeout bounds each call of a tool, such as docker.
const toolTimeout = 5 * time.Minute

// engine is a Docker engine that holds an image of the programs.
type engine struct {
	// compose is the command line that starts Compose.
	compose []string
	image   string
}

var errNoEngine = errors.New("the container tests need a Docker engine and Compose")

func (p *Programs) prepareEngine() (*engine, error) {
	if _, err := execute(nil, nil, "docker", "version"); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoEngine, err)
	}
	e := &engine{compose: []string{"docker", "compose"}, image: uniqueName()}
	if _, err := execute(nil, nil, "docker", "compose", "version"); err != nil {
		if _, err := exec.LookPath("docker-compose"); err != nil {
			return nil, fmt.Errorf("%w: there is neither docker compose nor docker-compose", errNoEngine)
		}
		e.compose = []string{"docker-compose"}
	}
	dir, err := p.Dir, p.helper()
	if err == nil && runtime.GOOS != "linux" {
		dir = filepath.Join(p.Dir, "linux")
		err = p.build(context.Background(), dir, []string{"GOOS=linux"}, "./cmd/meshd", "./cmd/meshd-hook", helperPackage)
	}
	if err != nil {
		return nil, err
	}
	if _, err := execute(nil, nil, "docker", "build", "--quiet", "--force-rm", "--tag", e.image, "--file", p.integration("Dockerfile"), dir); err != nil {
		return nil, err
	}
	p.image = e.image
	return e, nil
}

func (p *Programs) integration(file string) string {
	return filepath.Join(p.Root, "test", "integration", file)
}

func uniqueName() string { return "meshd-test-" + strings.ToLower(rand.Text()[:10]) }

// execute runs a tool of this machine, and returns what it printed.
func execute(env []string, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), toolTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), env...), bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
