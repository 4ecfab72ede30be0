package ledger

const (
	// The most lines of one member that the log holds, by class. Lines that
	// stay on this machine have quotas of their own, of the same sizes.
	steerQuota = 500
	otherQuota = 2000

	// deadBytes is how far pruned lines may outweigh live ones on disk before
	// the log is compacted without waiting for the round.
	deadBytes = 1 << 20
)
