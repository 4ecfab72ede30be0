package admission

const (
	// Keep is the most admissions that a machine holds of its own steers, and again of all others'.
	Keep = 500

	// refusalBytes is what the refusal log is cut back to, at twice that size.
	refusalBytes = 128 << 10
	maxReason    = 300
)
