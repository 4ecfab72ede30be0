package service

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// The daemon redials by itself, so the unit does not wait for the network.
// The keeper that continues suspended commands is in the unit's cgroup, and has
// to outlive the daemon. With any other KillMode, systemd would end it too.
const unit = `# Written by "meshd service install". To change it: systemctl --user edit %s
[Unit]
Description=meshd, the pause button for a team's coding agents
StartLimitIntervalSec=0

[Service]
ExecStart=%s --store %s run
Restart=on-failure
RestartSec=5
KillMode=process

[Install]
WantedBy=default.target
`

type systemd struct{ Env }

func (s systemd) describe() Result {
	config := cmp.Or(s.Getenv("XDG_CONFIG_HOME"), filepath.Join(s.Home, ".config"))
	return Result{Manager: "systemd", Path: filepath.Join(config, "systemd", "user", s.unit())}
}

func (s systemd) definition() []byte {
	// systemd expands variables in the arguments, and not in the program's path.
	argument := func(word string) string { return quoteForUnit(strings.ReplaceAll(word, "$", "$$")) }
	program := quoteForUnit(s.Program)
	// It refuses these in the program's path however they are quoted, and takes them in an argument.
	if strings.ContainsAny(s.Program, `'"\*?[`) {
		program = `/bin/sh -c 'exec "$$@"' meshd ` + argument(s.Program)
	}
	return fmt.Appendf(nil, unit, s.name, program, argument(s.Store))
}

func (s systemd) unit() string { return s.name + ".service" }

func (systemd) storeIn(definition []byte) string {
	found := regexp.MustCompile(`(?m) --store "(.*)" run\s*$`).FindSubmatch(definition)
	if found == nil {
		return ""
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%", "$$", "$").Replace(string(found[1]))
}

func (systemd) settingsIn(definition []byte) []byte {
	return regexp.MustCompile(`(?m)^(#|ExecStart=).*\n`).ReplaceAll(definition, nil)
}

func quoteForUnit(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

func (s systemd) systemctl(ctx context.Context, args ...string) error {
	return s.run(ctx, "systemctl", append([]string{"--user"}, args...)...)
}

func (s systemd) reach(ctx context.Context) error {
	return s.systemctl(ctx, "show", "--property=Version")
}

func (s systemd) start(ctx context.Context, changed bool) error {
	if err := s.systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	if err := s.systemctl(ctx, "enable", s.unit()); err != nil {
		return err
	}
	if changed {
		return s.restart(ctx)
	}
	return s.systemctl(ctx, "start", s.unit())
}

func (s systemd) restart(ctx context.Context) error { return s.systemctl(ctx, "restart", s.unit()) }

func (s systemd) active(ctx context.Context) bool {
	return s.systemctl(ctx, "is-active", "--quiet", s.unit()) == nil
}

func (s systemd) stop(ctx context.Context) error {
	return s.systemctl(ctx, "disable", "--now", s.unit())
}

func (s systemd) forget(ctx context.Context) error { return s.systemctl(ctx, "daemon-reload") }

func (s systemd) notes(ctx context.Context) []string {
	notes := []string{"to read its log: journalctl --user --unit " + s.name}
	out, err := s.Run(ctx, "loginctl", "show-user", strconv.Itoa(s.UID), "--property=Linger")
	if err != nil || strings.TrimSpace(string(out)) != "Linger=yes" {
		notes = append(notes, "it stops when you log out; if agents run here without you: loginctl enable-linger")
	}
	return notes
}
