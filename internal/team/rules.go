package team

import (
	"encoding/json"
	"time"

	"meshd/membership"
)

// SetRules signs and stores a new version of the team's rules.
func (t *Team) SetRules(content json.RawMessage, now time.Time) error {
	s, err := t.inTeam()
	if err != nil {
		return err
	}
	edit, err := s.roster.SetRules(s.private, content)
	if err != nil {
		return err
	}
	return t.add(s, []membership.Edit{edit}, now)
}
