package web

import "time"

const (
	maxSteerBytes = 64 << 10
	maxAlertBytes = 4 << 20
	maxHeader     = 16 << 10
	maxConns      = 256
	maxStreams    = 32

	// Each token may make so many requests a second, after a burst. Reads and changes
	// are counted apart, so that a busy dashboard cannot hold up a stop.
	readRate, readBurst     = 20, 100
	changeRate, changeBurst = 10, 100

	// readWait bounds the arrival of a request, and writeWait that of an answer or an event.
	readWait, writeWait = 10 * time.Second, 10 * time.Second
	// maxWait is the longest that a request may ask to wait for receipts.
	maxWait = 30 * time.Second

	// alertRoom is how many pauses and vetoes this machine may have in force before
	// alerts get no more. The rest of a sender's 500 are left for people.
	alertRoom = 450
	// maxEpisodes is the most alerts that are remembered.
	maxEpisodes = 5000
	// maxAlertText is in characters.
	maxAlertText = 300

	// The page has at most so many sessions, and so many events of so long a time.
	maxSessions, maxEvents = 200, 50
	historySpan            = 24 * time.Hour
	// moreEvents is how many more it shows each time that it is asked to.
	moreEvents = 200
	// maxVetoes is how many plain vetoes it counts the readers of.
	maxVetoes = 8
	// latestSpan is how long it says who has confirmed the last steer.
	latestSpan = 10 * time.Minute
)
