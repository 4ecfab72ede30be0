package membership

import (
	"fmt"
	"strings"
)

// A Role says what a member may do. Each includes those listed after it.
type Role string

const (
	Admin   Role = "admin"   // may change the membership
	Steer   Role = "steer"   // may pause, resume and veto on other machines
	Member  Role = "member"  // may tell
	Observe Role = "observe" // may see sessions and lines, and relay
	Guest   Role = "guest"   // is a pass or its bearer, who only obeys; it cannot be granted
	Revoked Role = "revoked" // is no longer a member
)

// ParseRole reads one of the four roles that can be granted, in any case.
func ParseRole(s string) (Role, error) {
	role := Role(strings.ToLower(strings.TrimSpace(s)))
	if role.level() == 0 {
		return "", fmt.Errorf("unknown role %.40q: the roles are admin, steer, member and observe", s)
	}
	return role, nil
}

// level orders the roles, and is 0 for whatever is not a grant.
func (r Role) level() int {
	switch r {
	case Admin:
		return 4
	case Steer:
		return 3
	case Member:
		return 2
	case Observe:
		return 1
	}
	return 0
}
