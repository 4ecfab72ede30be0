package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// endReason is shown to the person, and in some harnesses to the model at its next turn.
const endReason = "meshd has ended this turn because the agent is stopped (meshd status says why)"

// endOutput beats another hook's answer that would keep the turn going.
type endOutput struct {
	Continue bool   `json:"continue"`
	Reason   string `json:"stopReason"`
}

// program returns the harness that the event is from, unless it came through the generic hook.
func (e Event) program() Program {
	if _, isGeneric := e.caller.(generic); isGeneric || e.caller == nil {
		return Program{}
	}
	return Named(e.Harness)
}

// CanEnd reports whether an answer to the event can end the turn.
func (e Event) CanEnd() bool { return e.echoesEnd || e.Phase == Stop && e.program().takesEnd }

// CanHold reports whether the model is kept from being asked for as long as the hook waits.
func (e Event) CanHold() bool { return e.Phase == Request || e.Phase == e.program().holdsAt }

// FollowsBlockedStop reports whether the harness says that a hook has already kept this turn going.
func (e Event) FollowsBlockedStop() bool { return e.Continued && e.Harness != "goose" }

// HasOtherStopHook reports whether the harness's usual settings have a hook of another tool's for the end of a turn.
func (e Event) HasOtherStopHook(getenv func(string) string, project string) bool {
	patterns := e.program().stopHooks
	if patterns == nil {
		return false
	}
	isOther := func(handler gjson.Result) bool { return !strings.Contains(handler.Raw, "meshd-hook") }
	for _, pattern := range patterns(getenv, project) {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			settings, _ := os.ReadFile(file)
			groups := gjson.GetBytes(settings, "hooks."+e.name)
			if !groups.Exists() {
				groups = gjson.GetBytes(settings, e.name) // as Droid has them
			}
			if slices.ContainsFunc(groups.Get("#.hooks|@flatten").Array(), isOther) {
				return true
			}
		}
	}
	return false
}
