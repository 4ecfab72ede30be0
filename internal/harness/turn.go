package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// EndReason is shown to the person, and in some harnesses to the model at its next turn.
const EndReason = "meshd has ended this turn because the agent is stopped (meshd status says why)"

// endOutput beats another hook's answer that would keep the turn going.
type endOutput struct {
	Continue bool   `json:"continue"`
	Reason   string `json:"stopReason"`
}

// CanEnd reports whether an answer to the event can end the turn.
func (e Event) CanEnd() bool { return e.EchoesEnd || e.Phase == Stop && e.Protocol().TakesEnd }

// CanHold reports whether the model is kept from being asked for as long as the hook waits.
func (e Event) CanHold() bool { return e.Phase == Request || e.Phase == e.Protocol().HoldsAt }

// FollowsBlockedStop reports whether the harness says that a hook has already kept this turn going.
func (e Event) FollowsBlockedStop() bool { return e.Continued && !e.program().HidesBlockedStops }

// HasOtherStopHook reports whether the harness's usual settings have a hook of another tool's for the end of a turn.
func (e Event) HasOtherStopHook(getenv func(string) string, project string) bool {
	patterns := e.Protocol().StopHooks
	if patterns == (Patterns{}) {
		return false
	}
	folders := e.program().Folders
	isOther := func(handler gjson.Result) bool { return !strings.Contains(handler.Raw, "meshd-hook") }
	for _, pattern := range []string{filepath.Join(folders.User(getenv, getenv("HOME")), patterns.User), filepath.Join(project, folders.Project, patterns.Project)} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			settings, _ := os.ReadFile(file)
			groups := gjson.GetBytes(settings, "hooks."+e.Name)
			if !groups.Exists() {
				groups = gjson.GetBytes(settings, e.Name) // Some have the events at the top.
			}
			if slices.ContainsFunc(groups.Get("#.hooks|@flatten").Array(), isOther) {
				return true
			}
		}
	}
	return false
}
