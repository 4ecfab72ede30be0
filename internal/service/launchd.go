package service

import (
	"context"
	"fmt"
	"html"
	"path/filepath"
	"strconv"
)

const label = "meshd"

const agent = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>
	<string>%s</string>
	<key>ProgramArguments</key>
	<array>
		<string>%s</string>
		<string>--store</string>
		<string>%s</string>
		<string>run</string>
	</array>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<dict>
		<key>SuccessfulExit</key>
		<false/>
	</dict>
	<key>StandardErrorPath</key>
	<string>%s</string>
</dict>
</plist>
`

type launchd struct{ Env }

func (l launchd) describe() Result {
	return Result{Manager: "launchd", Path: filepath.Join(l.Home, "Library", "LaunchAgents", label+".plist")}
}

func (l launchd) log() string { return filepath.Join(l.Home, "Library", "Logs", "meshd.log") }

func (l launchd) definition() []byte {
	return fmt.Appendf(nil, agent, label, html.EscapeString(l.Program), html.EscapeString(l.Store), html.EscapeString(l.log()))
}

func (l launchd) domain() string { return "gui/" + strconv.Itoa(l.UID) }

func (l launchd) target() string { return l.domain() + "/" + label }

func (l launchd) reach(ctx context.Context) error {
	return l.run(ctx, "launchctl", "print", l.domain())
}

func (l launchd) loaded(ctx context.Context) bool {
	return l.run(ctx, "launchctl", "print", l.target()) == nil
}

func (l launchd) start(ctx context.Context, changed bool) error {
	if !changed && l.loaded(ctx) {
		return l.run(ctx, "launchctl", "kickstart", l.target())
	}
	// launchd reads an agent only when it loads it.
	if err := l.stop(ctx); err != nil {
		return err
	}
	return l.run(ctx, "launchctl", "bootstrap", l.domain(), l.describe().Path)
}

func (l launchd) stop(ctx context.Context) error {
	if !l.loaded(ctx) {
		return nil
	}
	return l.run(ctx, "launchctl", "bootout", l.target())
}

// forget has nothing to do: launchd keeps nothing of an agent that is unloaded.
func (launchd) forget(context.Context) error { return nil }

func (l launchd) notes(context.Context) []string {
	return []string{"its log is " + l.log(), "it runs while you are logged in"}
}
