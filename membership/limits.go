package membership

const (
	// MaxMembers is the size at which [Roster.Admit] refuses newcomers.
	// Admins who admit at the same moment can pass it together.
	MaxMembers = 1000

	// MaxEdits is the number of counting edits beyond which [Roster.With]
	// takes only the root's and those that demote or revoke a member. Edits
	// that are merely named are left out, so that undoing a flood makes room.
	// It is also the most that one edit may name, so that a removal can keep
	// them all.
	MaxEdits = 20000

	// MaxEditSize is the most bytes in one edit: room for MaxEdits ids.
	MaxEditSize = MaxEdits*len(`"",`) + MaxEdits*2*len(ID{}) + 4096

	// maxRulesSize bounds the content of all versions of the rules, which every joiner is sent. A small one is always taken.
	maxRulesSize = 8 << 20
	smallRules   = 1 << 10

	maxRank       = 32
	maxName       = 32
	maxEditFields = 64
	// maxPasted bounds a ticket or recovery key with the text around it. The
	// longest that the format allows has some 105,000 characters before it is wrapped.
	maxPasted = 1 << 20
)
