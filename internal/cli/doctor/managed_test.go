package doctor

import (
	"os"
	"testing"

	"meshd/internal/harnesses/setups"
)

func TestAManagedHookIsEnoughOnceItHasFired(t *testing.T) {
	m, claude := newDesk(t), setups.Named("claude")
	m.Root = t.TempDir()
	m.Getenv = func(name string) string { return map[string]string{"MESHD_HOME": m.Store}[name] }
	plan, err := m.PlanSystem(claude, false)
	m.check(err)
	m.check(plan.Apply())
	m.edit(".claude/settings.json", "{", `{"disableAllHooks":true,`)
	want(t, Examine(t.Context(), m.Env), Pending, "has not fired")

	m.host.Hook(`{"session_id":"s1","hook_event_name":"SessionStart"}`, "--from", "system", "claude")
	want(t, Examine(t.Context(), m.Env), OK, "the managed hook is in")

	m.check(os.WriteFile(m.ManagedPath(claude, "managed-settings.json"), []byte(`{"disableAllHooks":true}`), 0o644))
	want(t, Examine(t.Context(), m.Env), Broken, "managed-settings.json")
}
