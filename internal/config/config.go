// Package config reads and edits a store's config.toml.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/store"
	"meshd/steer"
)

// Share says whether a machine takes part in a team.
type Share string

// The choices of Share.
const (
	Team  Share = "team"
	Local Share = "local"
)

// DefaultRound is how often a daemon checks everything again.
const DefaultRound = 5 * time.Second

const (
	minRound = 10 * time.Millisecond
	maxRound = time.Hour

	byteOrderMark = "\ufeff"
)

// Config is a machine's settings.
type Config struct {
	// Share is empty if the file does not say, which means Team once there is one.
	Share        Share           `toml:"share"`
	PrivatePaths []string        `toml:"private_paths"`
	OnlyPaths    []string        `toml:"only_paths"`
	AcceptTells  admission.Tells `toml:"accept_tells"`
	// AcceptStops is "kill", "suspend" or "none", or empty for the second.
	AcceptStops string `toml:"accept_stops"`
	// Wake is "resume", "tell" or "never", or empty for the first.
	Wake   string   `toml:"wake"`
	Notify []string `toml:"notify"`
	// ShareRequests is nil if the file does not say, which means true.
	ShareRequests *bool    `toml:"share_requests"`
	HistoryDays   *int     `toml:"history_days"`
	Listen        []string `toml:"listen"`
	Announce      []string `toml:"announce"`
	Round         string   `toml:"round"`
	Relay         bool     `toml:"relay"`
	LAN           bool     `toml:"lan"`
	// Web is the address on which the daemon serves the page, or empty.
	Web string `toml:"web"`
	// Lost is set if the file is missing or empty, and what it last kept from the team stands in for it.
	Lost bool `toml:"-" json:"-"`
}

const template = `# "team" steers with the other members; "local" opens no network socket.
share = "local"

# Sessions in these folders are not announced, and obey this machine alone.
# private_paths = ["~/personal"]

# If there are any, the same goes for every session outside these folders.
# only_paths = ["~/work/acme"]

# Whose tells reach this machine's sessions: "members", "steerers" or "none".
# accept_tells = "members"

# What a teammate's stop may do to running commands here: "kill", "suspend" or "none".
# accept_stops = "suspend"

# What may start a turn in an idle session here: "resume" (the end of a pause
# that interrupted it), "tell" (that, and a tell) or "never".
# wake = "resume"

# Whether those who may answer a request see its command's arguments, or only its program.
# share_requests = true

# A program that is given each steer that begins or ends here, and each request
# that this machine may answer, as JSON on its input.
# notify = ["/usr/local/bin/tell-me"]
# history_days = 90
# web = "127.0.0.1:7434"

# The daemon reads these when it starts. The flags of "meshd run" override them.
# listen = ["0.0.0.0:7433", "[::]:7433"]
# announce = ["relay.example.com:7433"]
# round = "5s"
# relay = false
# lan = false
`

// Load reads a store's settings. A leading ~ in a path stands for home.
func Load(dir store.Dir, home string) (Config, error) {
	path := dir.Path(store.Config)
	data, lost, err := read(dir)
	if err != nil {
		return Config{}, err
	}
	c, err := parse(data, home)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	c.Lost = lost
	return c, nil
}

func parse(data []byte, home string) (Config, error) {
	var c Config
	err := toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark)))).DisallowUnknownFields().Decode(&c)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		row, _ := unknown.Errors[0].Position()
		return c, fmt.Errorf("line %d: unknown setting %q\nhint: the settings are share, private_paths, only_paths, accept_tells, accept_stops, wake, share_requests, notify, history_days, listen, announce, round, relay, lan and web",
			row, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		row, _ := bad.Position()
		text := bytes.Split(data, []byte{'\n'})[min(max(row-1, 0), bytes.Count(data, []byte{'\n'}))]
		line := strings.Trim(string(text), " \t\r"+byteOrderMark)
		// An editor does not show these, and the parser names only their first byte.
		for _, r := range line {
			if !unicode.IsPrint(r) && r != '\t' {
				return c, fmt.Errorf("line %d, %.80q, has the invisible character %U\nhint: type it again, and save the file as UTF-8 with LF or CRLF line ends", row, line, r)
			}
		}
		if key, _, _ := strings.Cut(line, "="); example(key) != "" && !strings.Contains(err.Error(), "already defined") {
			return c, fmt.Errorf("line %d, %.80q, is not in that setting's form\nhint: write it as in %s", row, line, example(key))
		}
		return c, fmt.Errorf("line %d, %.80q: %w", row, line, err)
	}
	if err != nil {
		return c, err
	}
	_, err = c.Interval()
	return c, errors.Join(err,
		choose("share", &c.Share, Team, Local),
		choose("accept_tells", &c.AcceptTells, admission.Members, admission.Steerers, admission.None),
		choose("accept_stops", &c.AcceptStops, "kill", "suspend", "none"),
		choose("wake", &c.Wake, "resume", "tell", "never"),
		c.checkHistory(home), c.checkWeb(),
		expandPaths("private_paths", &c.PrivatePaths, home), expandPaths("only_paths", &c.OnlyPaths, home))
}

// example returns the template's line for a setting, or "".
func example(key string) string {
	for line := range strings.Lines(template) {
		if line = strings.Trim(line, "# \n"); strings.HasPrefix(line, strings.ToLower(strings.TrimSpace(key))+" = ") {
			return line
		}
	}
	return ""
}

func (c *Config) checkWeb() error {
	c.Web = strings.TrimSpace(c.Web)
	if c.Web == "" || strings.EqualFold(c.Web, "off") {
		c.Web = ""
		return nil
	}
	_, port, err := net.SplitHostPort(c.Web)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return fmt.Errorf("web is %q, and must be HOST:PORT, such as \"127.0.0.1:7434\"", c.Web)
	}
	return nil
}

func (c *Config) checkHistory(home string) error {
	if days := c.HistoryDays; days != nil && (*days < 1 || *days > 3650) {
		return fmt.Errorf("history_days is %d, and must be from 1 to 3650", *days)
	}
	if len(c.Notify) == 0 {
		return nil
	}
	c.Notify[0] = strings.TrimSpace(c.Notify[0])
	if rest, ok := strings.CutPrefix(c.Notify[0], "~/"); ok && home != "" {
		c.Notify[0] = filepath.Join(home, rest)
	}
	if c.Notify[0] == "" {
		return errors.New("notify must begin with a program")
	}
	return nil
}

// Stops returns the most that another machine's stop may do here.
func (c Config) Stops() steer.Stop {
	switch c.AcceptStops {
	case "kill":
		return steer.Kill
	case "none":
		return steer.Leave
	}
	return steer.Suspend
}

// SharesRequests reports whether a request that leaves this machine has its command's arguments.
func (c Config) SharesRequests() bool { return c.ShareRequests == nil || *c.ShareRequests }

// History returns how long history is kept.
func (c Config) History() time.Duration {
	return time.Duration(*cmp.Or(c.HistoryDays, new(90))) * 24 * time.Hour
}

func choose[T ~string](key string, value *T, choices ...T) error {
	clean := T(strings.ToLower(strings.TrimSpace(string(*value))))
	if *value != "" && !slices.Contains(choices, clean) {
		return fmt.Errorf("%s is %q, and must be one of %q", key, *value, choices)
	}
	*value = clean
	return nil
}

func expandPaths(key string, folders *[]string, home string) error {
	var paths []string
	for _, given := range *folders {
		path := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(given), "/**"), "/*")
		if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && home != "" {
			path = filepath.Join(home, rest)
		}
		if !filepath.IsAbs(path) || strings.ContainsAny(path, "*\n") {
			return fmt.Errorf("%s has %q, which must be a folder that starts with / or ~/", key, given)
		}
		// A harness may report its folder with or without links resolved.
		target, _ := filepath.EvalSymlinks(path)
		for _, folder := range []string{filepath.Clean(path), target} {
			if folder != "" && !slices.Contains(paths, folder) {
				paths = append(paths, folder)
			}
		}
	}
	*folders = paths
	return nil
}

// Interval returns the length of a round.
func (c Config) Interval() (time.Duration, error) {
	if c.Round == "" {
		return DefaultRound, nil
	}
	d, err := human.ParseDuration(strings.ToLower(c.Round)) // No round takes months.
	if err != nil || d < minRound || d > maxRound {
		return 0, fmt.Errorf("round is %q, and must be a duration from %v to %v, such as \"5s\"", c.Round, minRound, maxRound)
	}
	return d, nil
}

// Create writes the commented default settings, unless there are settings.
func Create(dir store.Dir) error {
	if store.StampOf(dir.Path(store.Config)) != (store.Stamp{}) {
		return nil
	}
	return store.Replace(dir.Path(store.Config), []byte(template))
}
