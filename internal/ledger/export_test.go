package ledger

const (
	SteerQuota = steerQuota
	OtherQuota = otherQuota
	QueueSize  = queueSize
	SaveWait   = saveWait
	DeadBytes  = deadBytes
)

func Checksum(raw []byte) string { return checksum(raw) }
