package catchup

const (
	// MaxMessage is the size of the largest message, in bytes.
	MaxMessage = 1 << 20

	// MaxTurns is more turns than either side of an honest exchange takes.
	// Whoever drives an exchange ends it there.
	MaxTurns = 32

	// replyBudget is where a reply stops growing. The rest of MaxMessage is
	// room for the span that crosses it.
	replyBudget = MaxMessage - 16<<10

	// maxBuckets bounds a tier: a bucket per member, with room to spare.
	maxBuckets = 4096

	// maxSpans bounds what decoding one message can allocate.
	maxSpans = 1 << 15

	// A range of at most maxListed entries is listed; a longer one is split
	// into fanOut parts.
	maxListed = 16
	fanOut    = 8
)
