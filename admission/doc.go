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
package admission
