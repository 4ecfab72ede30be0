package mesh

import (
	"time"

	"meshd/internal/beat"
	"meshd/membership"
)

// Sizes, in bytes.
const (
	maxLine   = 32 << 10
	maxNote   = 1 << 20
	maxFrame  = membership.MaxEditSize + 1<<10 // the largest edit is the largest body
	maxGossip = 64 << 10                       // a line, or some edits, with its envelope
	maxRecord = 4 << 10                        // one member's signed addresses
	maxJoin   = 4 << 10                        // a request to join
	maxEdits  = 32 << 20                       // from a member, in one exchange

	frameCost = 64 // what a frame counts for beside its body, so that empty ones are not free
)

// MaxAddrs is the most addresses that a node tells others. TCP and QUIC on one host are two.
const MaxAddrs = 64

// Addresses. Whoever passes one of the first three is told.
const (
	maxAnnounced = maxRecord - 512 // bytes of them, which leaves a record room for its flags and signature
	ticketRoom   = 48 << 10        // bytes of those through relays, of the 64 KiB that the format allows
	passRoom     = 28 << 10        // bytes of records, so that a pass fits a GitHub secret of 48 KB

	relaysPerDial = 16                         // picked anew for each dial
	maxDialAddrs  = 3*MaxAddrs + relaysPerDial // signed, from the LAN, for hole punching, and through relays
)

// Anyone who can reach the port. Twelve members behind one NAT are one
// address, and so are a hundred.
const (
	maxConns           = 2048
	maxConnsPerAddress = 512
	maxConnsPerKey     = 8
	maxHandshakes      = 256
	connsPerSecond     = 100 // per address, after a burst of maxConnsPerAddress
	handshakeTimeout   = 15 * time.Second
)

// Strangers, who are all that are not current members.
const (
	maxStrangers       = 128 // connections; the oldest makes way
	maxStrangerStreams = 4   // in the life of a connection
	greetTimeout       = 20 * time.Second

	maxPresentation       = 256 << 10 // edits in one attempt
	maxFormerPresentation = 4 << 20   // the same, from a former member
	maxGreetings          = 3         // attempts on one connection

	// Joiners share a budget of bytes, and so do unknown keys. A former member has one to itself.
	strangerRate  = 512 << 10
	strangerBurst = maxFormerPresentation
	strangerFloor = 16 << 10 // the least that an attempt costs

	strangerCircuitsPerSecond = 2
	strangerCircuitBurst      = 32
)

// Members. One that sends faster than a rate is read more slowly, so nothing
// is lost to it.
const (
	maxStreams      = 512 // each way; a relayed connection is one
	maxMemberMemory = 64 << 20

	gossipRate   = 1 << 20
	gossipBurst  = 2 << 20
	noteRate     = 4 << 20
	noteBurst    = 8 << 20
	catchUpRate  = 8 << 20
	catchUpBurst = 16 << 20
	readCost     = 128 // charged for each read beside its bytes, so that tiny frames are not free

	// Gossip beyond these is left to catch-up.
	gossipOutQueue   = 4096    // messages, per member
	gossipInQueue    = 16384   // messages, for all members
	maxGossipWaiting = 4 << 20 // bytes waiting for Log.Offer, per member
	waitingCost      = 1 << 10 // charged for each beside its bytes
	maxOffers        = 2       // gossiped lines in Log.Offer at once, per member

	// What is forwarded shares a queue with this node's own lines, so only a
	// trickle of each member's gossip is.
	forwardRate  = 32 << 10
	forwardBurst = 128 << 10

	maxNotesWaiting = 4 << 20 // bytes, per member; beyond it Tell fails

	exchangesPerSecond = 10
	maxRechecks        = 10 // catch-ups in a row on a new link, until the two agree
	exchangeBurst      = 20
	exchangeTimeout    = 2 * time.Minute
	stallTimeout       = 20 * time.Second // for one frame to be read or written
)

// Guests.
const (
	maxGuests     = 400 // on one member
	maxGuestNote  = 256 << 10
	guestRate     = 64 << 10 // bytes a second from each
	guestBurst    = 1 << 20
	hostsPerGuest = 2
	guestBeat     = 2 * time.Second
	guestSilence  = 3 * guestBeat          // after which either end hangs up
	hostStagger   = 200 * time.Millisecond // between dials to two members
)

// Pacing.
const (
	defaultRound  = 5 * time.Second
	peersPerRound = 2
	crowd         = 12 // members

	// An idle node does all its periodic work at one tick. Each costs a laptop several wake-ups.
	tick         = beat.Step
	sleepGap     = 6 * time.Second  // between two ticks, shows that the machine has slept
	longSilence  = 24 * time.Second // after which a link is pinged
	shortSilence = 3 * time.Second  // the same when someone looks, and for the link that holds a NAT open
	pingsPerTick = 2
	idleRounds   = 12 // between two catch-ups, while nothing changes here

	// A node that returns meets everyone at once. Taking turns keeps them from
	// all sending it the same lines; the wait is short in case one stalls.
	exchangeSlots = 2
	exchangeWait  = time.Second

	// A link is dead after this long without an answer. See Mesh.patience.
	minPatience     = 2 * time.Second
	patiencePerLink = 60 * time.Millisecond
	hurriedPatience = time.Second // after a sleep or a move, when most are
	maxLag          = 4 * time.Second
	maxPatience     = 15 * time.Second

	dialSlots      = 4
	dialSlotTime   = time.Second // a dial that takes longer, lag aside, stops counting
	dialTrips      = 8           // round trips from a dial to a usable link
	connectTimeout = 2500 * time.Millisecond
	minDialTimeout = 4 * time.Second
	firstRedial    = 250 * time.Millisecond
	steadyRedial   = 2 * time.Second
	knockRedial    = 2750 * time.Millisecond
	slowestRedial  = 10 * time.Minute
	hopeTime       = 30 * time.Second // for which a member is dialled often, and everywhere
	probeLull      = 10 * time.Second // without a probe, ends the search for a member
	refusedRedial  = 30 * time.Second
	firstUpgrade   = 20 * time.Second // until the second try to leave a relay
	slowestUpgrade = time.Hour

	routeStagger = 250 * time.Millisecond // between dials by two of a ticket's routes
	reserveAgain = 20 * time.Minute
	lanRefresh   = time.Minute
)
