package admission

const (
	// Keep is the most admissions that a machine holds. The oldest go.
	Keep = 500

	// refusalBytes is what the refusal log is cut back to, at twice that size.
	refusalBytes = 128 << 10
	maxReason    = 300
)
