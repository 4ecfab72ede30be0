package service

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"html"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// launchd unloads an agent in the background, and gives its program 20 s to end.
const (
	settleWait = 25 * time.Second
	settleStep = 200 * time.Millisecond
)

// Without a ProcessType, launchd throttles the daemon's CPU and disk, which delays a stop.
// Its own PATH lacks the folders of Homebrew and MacPorts, which the notify program may need.
// When the daemon ends, launchd ends only its process group, which the keeper is not in.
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
	<key>EnvironmentVariables</key>
	<dict>
		<key>PATH</key>
		<string>/opt/homebrew/bin:/opt/homebrew/sbin:/opt/local/bin:/usr/local/bin:/usr/local/sbin:/usr/bin:/bin:/usr/sbin:/sbin</string>
	</dict>
	<key>ProcessType</key>
	<string>Interactive</string>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<true/>
	<key>StandardErrorPath</key>
	<string>%s</string>
</dict>
</plist>
`

type launchd struct{ Env }

func (l launchd) describe() Result {
	return Result{Manager: "launchd", Path: filepath.Join(l.Home, "Library", "LaunchAgents", l.name+".plist")}
}

func (l launchd) log() string { return filepath.Join(l.Home, "Library", "Logs", l.name+".log") }

func (l launchd) definition() []byte {
	return fmt.Appendf(nil, agent, l.name, html.EscapeString(l.Program), html.EscapeString(l.Store), html.EscapeString(l.log()))
}

func (launchd) storeIn(definition []byte) string {
	found := regexp.MustCompile(`<string>--store</string>\s*<string>(.*)</string>`).FindSubmatch(definition)
	if found == nil {
		return ""
	}
	return html.UnescapeString(string(found[1]))
}

func (launchd) settingsIn(definition []byte) []byte {
	return regexp.MustCompile(`(?s)<array>.*?</array>|<key>StandardErrorPath</key>.*?</string>`).ReplaceAll(definition, nil)
}

func (l launchd) domain() string { return "gui/" + strconv.Itoa(l.UID) }

func (l launchd) target() string { return l.domain() + "/" + l.name }

func (l launchd) reach(ctx context.Context) error {
	if l.AccountHome != "" && !sameFolder(l.AccountHome, l.Home) {
		return errOtherHome(l.Home, l.AccountHome)
	}
	return l.run(ctx, "launchctl", "print", l.domain())
}

func (l launchd) loaded(ctx context.Context) bool {
	return l.run(ctx, "launchctl", "print", l.target()) == nil
}

func (l launchd) active(ctx context.Context) bool {
	out, err := l.Run(ctx, "launchctl", "print", l.target())
	return err == nil && bytes.Contains(out, []byte("state = running"))
}

func (l launchd) start(ctx context.Context, changed bool) error {
	loaded := l.loaded(ctx)
	if loaded && !changed {
		return l.run(ctx, "launchctl", "kickstart", l.target())
	}
	bootstrap := func() error { return l.run(ctx, "launchctl", "bootstrap", l.domain(), l.describe().Path) }
	if !loaded {
		return bootstrap()
	}
	// launchd reads an agent only when it loads it, and refuses to for a moment after an unload.
	if err := l.stop(ctx); err != nil {
		return err
	}
	return untilSettled(ctx, bootstrap)
}

func (l launchd) restart(ctx context.Context) error {
	if !l.loaded(ctx) {
		return l.start(ctx, true)
	}
	return l.run(ctx, "launchctl", "kickstart", "-k", l.target())
}

// stop returns once the agent is gone, which is later than bootout does.
func (l launchd) stop(ctx context.Context) error {
	if !l.loaded(ctx) {
		return nil
	}
	// bootout also fails for an unload that is under way, so only the outcome counts.
	refusal := l.run(ctx, "launchctl", "bootout", l.target())
	return untilSettled(ctx, func() error {
		if l.loaded(ctx) {
			return cmp.Or(refusal, fmt.Errorf("launchd has not unloaded %s in %v", l.target(), settleWait))
		}
		return nil
	})
}

// untilSettled tries until it succeeds or the time is up, and returns the last error.
func untilSettled(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, settleWait)
	defer cancel()
	for tick := time.Tick(settleStep); ; {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return err
		}
	}
}

// forget has nothing to do: launchd keeps nothing of an agent that is unloaded.
func (launchd) forget(context.Context) error { return nil }

func (l launchd) notes(context.Context) []string {
	return []string{"its log is " + l.log(), "it runs while you are logged in"}
}
