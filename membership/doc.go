// Package membership decides who belongs to a collective, and in what role.
//
// The roster is a function of a set of signed edits: nodes that hold the same
// edits agree, whatever order they came in. Check each edit with [ParseEdit]
// and add them up with [NewRoster]. To change a roster, sign an edit with
// [Roster.Admit] or [Roster.Change] and add it with [Roster.With].
//
// Admins have ranks, and only a senior can remove one. The top rank is the
// root key, whose public half names the collective. What a removed admin did
// stands if the remover had seen it, and nothing that they sign later counts.
//
// The package reads no file or clock and starts no goroutine. It does not
// spread edits: a node that has not heard of a removal still obeys the removed.
package membership
