package ledger

import "time"

const (
	// The most lines of one member that the log holds, by class. Lines that
	// stay on this machine have quotas of their own, of the same sizes.
	steerQuota = 1000
	otherQuota = 2000

	// mostSteers is what a sender keeps to, which leaves a place for its keep line.
	mostSteers = steerQuota - 1
	// neededQuota is the most of those that may be in force or keep another line
	// ended. The rest of the room is for stops.
	neededQuota = 900
	// longQuota is the most long vetoes that a member may have in force. They must
	// leave room for a pause.
	longQuota = 200
	// pruneStep is how much room a keep line makes if it can, so that few are needed.
	pruneStep = 100

	// farthest is how far ahead a line may be dated and be kept.
	farthest = 366 * 24 * time.Hour

	// saveWait is how long an empty or missing config.toml is taken for one that
	// an editor is saving.
	saveWait = time.Second

	// deadBytes is how far pruned lines may outweigh live ones on disk before
	// the log is compacted without waiting for the round.
	deadBytes = 1 << 20

	// smallLog is the size up to which a log is compacted at each round. A larger
	// one is compacted for an eighth of waste, or after compactStep.
	smallLog    = 2 << 20
	compactStep = time.Hour

	// readSize is how much of the log is read at a time.
	readSize = 1 << 20
)
