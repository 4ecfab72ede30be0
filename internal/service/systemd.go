package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"
)

// The daemon redials by itself, so the unit does not wait for the network.
// It is started again however it ends, unless systemd itself was told to stop it.
// The keeper that continues suspended commands is in the unit's cgroup, and has
// to outlive the daemon. With any other KillMode, systemd would end it too.
const unit = `# Written by "meshd service install". To change it: systemctl --user edit %s
[Unit]
Description=meshd, the pause button for a team's coding agents
StartLimitIntervalSec=0

[Service]
ExecStart=%s --store %s run
Restart=always
RestartSec=5
KillMode=process
TimerSlackNSec=500us

[Install]
WantedBy=default.target
`

type systemd struct{ Env }

func (s systemd) describe() Result {
	return Result{Manager: "systemd", Path: filepath.Join(cmp.Or(s.units, s.likelyUnits()), s.unit())}
}

func unitsIn(config string) string { return filepath.Join(config, "systemd", "user") }

// shellsUnits returns the folder of units as the shell's variables have it. The manager has variables of its own.
func (env Env) shellsUnits() string {
	return unitsIn(cmp.Or(env.Getenv("XDG_CONFIG_HOME"), filepath.Join(env.Home, ".config")))
}

// likelyUnits returns the folder of units without a word to the manager.
func (s systemd) likelyUnits() string {
	usual := unitsIn(filepath.Join(s.Home, ".config"))
	if _, err := os.Lstat(filepath.Join(usual, s.unit())); err == nil {
		return usual
	}
	return s.shellsUnits()
}

// asked returns env with the folder in which systemd looks for the user's units, if it answers.
func (env Env) asked(ctx context.Context) Env {
	if env.Manager != "systemd" {
		return env
	}
	out, _ := env.Run(ctx, "systemctl", "--user", "show", "--property=UnitPath", "--value") // reach says what is wrong.
	folders, _ := shell.Fields(string(out), func(string) string { return "" })
	// The first is user.control, beside the user's own. A command that was given another home writes nothing in the manager's.
	if len(folders) == 0 || filepath.Base(folders[0]) != "user.control" {
		return env
	}
	units := strings.TrimSuffix(folders[0], ".control")
	if strings.HasPrefix(units, filepath.Clean(env.Home)+"/") || sameFolder(env.Home, filepath.Join(units, "../../..")) {
		env.units = units
	} else if units != env.shellsUnits() && !sameFolder(units, env.shellsUnits()) {
		env.foreign = units
	}
	return env
}

// removeStray removes the store's unit from where the shell's variables point, if systemd does not look there.
func (env Env) removeStray() (removed bool) {
	stray := env
	stray.units = env.shellsUnits()
	if env.units == "" || sameFolder(stray.units, env.units) {
		return false
	}
	m, err := stray.manager()
	if err != nil || !sameFolder(storeOf(m), env.Store) {
		return false
	}
	return os.Remove(m.describe().Path) == nil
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
	if s.foreign != "" {
		return errOtherHome(s.Home, s.foreign)
	}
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
