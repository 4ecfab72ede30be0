// Package admission decides which lines count on this machine, and keeps the
// record of it that the hook enforces.
//
// [Policy.Judge] is the decision: a pure function of a line, the roster and
// the time, so the order in which lines and edits arrive does not matter. A
// [Book] is the store's admitted.jsonl, and [Refusals] its dropped.jsonl.
// [Steers.Needs] says which steers may leave a full log.
//
// The package checks no signature: it must be given only lines whose origin
// was verified. Whoever changes a Book or Refusals holds the store's lock.
//
// # Making room
//
// Past 500 steers, a sender drops its oldest that have ended everywhere. It drops a resume or a lift
// only if that no longer ends anything that it holds. It says so in a signed keep line, and every
// machine follows a sender's latest one. So a later joiner gets all that stands, and a machine that
// was away drops what has ended even if it never saw the lift. The lines that stay on their machine
// are counted apart.
//
//   - A machine keeps a dropped resume or lift for as long as it ends something there, such as the
//     owner's own pause. On a machine that never received it, that pause holds until someone
//     resumes again.
//   - A line that was dropped does not come back if the member who ended it is demoted.
//   - A stop at 999 steers that are all needed takes the place of one of its sender's own. First
//     goes a pause that a later one repeats, then a resume or lift, then the oldest pause or plain
//     veto, then a standing veto, and last a stop.
//   - If a member's steers pass 1,000 with no keep line, its oldest are no longer passed on. Up to
//     1,000 more that are still needed go on counting where they had arrived.
//   - Releases 1 and 2 pass keep lines on and ignore them. A flood can still push a steer out on
//     such a machine, and it offers the dropped lines again at each catch-up until they expire.
package admission
