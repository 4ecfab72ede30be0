package admission_test

import (
	"fmt"
	"time"

	"meshd/admission"
	"meshd/steer"
)

// A pause counts for as long as the grant that it names.
func Example() {
	now := time.Now()
	team := roster{"ana": {"ana", steer.Admin, true}, "ben": {"ben", steer.Steerer, true}}
	policy := admission.Policy{Self: "ana", Roster: team}
	book := admission.NewBook("store") // Nothing is written before Save.

	pause := steer.Message{ID: "7f3a", Order: steer.Order{Kind: steer.Pause, Text: "migrating"}, Node: "ben", Grant: "ben", MS: now.UnixMilli()}
	if v := policy.Judge(&pause, now); v.State == admission.Confirmed {
		pause.Role = v.Role
		book.Admit(now, admission.Admission{Message: pause})
	}
	fmt.Println(book.Roles(), book.Active(now)[0].Text)

	team["ben"] = grant{"ben", steer.Steerer, false}
	went := book.Retain(func(a *admission.Admission) bool {
		return policy.Judge(&a.Message, now).State == admission.Confirmed
	})
	fmt.Println(went, "went:", policy.Judge(&pause, now).Reason)
	// Output:
	// map[7f3a:steer] migrating
	// 1 went: the sender is not a member
}
