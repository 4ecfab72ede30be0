package admission

const (
	// Keep is the most pauses and vetoes that one sender may have in force, stops
	// aside. Past as many steers, those of its own that have ended leave the log.
	Keep = 500

	// refusalBytes is what the refusal log is cut back to, at twice that size.
	refusalBytes = 128 << 10
	maxReason    = 300
)
