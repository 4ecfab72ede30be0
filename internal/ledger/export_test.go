package ledger

import "fmt"

const (
	SteerQuota = steerQuota
	OtherQuota = otherQuota
	QueueSize  = queueSize
	SaveWait   = saveWait
	DeadBytes  = deadBytes
)

func Checksum(raw []byte) string { return fmt.Sprintf("%x", checksum(raw)) }

// SetWait stands in for the disk.
func (l *Ledger) SetWait(wait func(path string) error) { l.wait = wait }
