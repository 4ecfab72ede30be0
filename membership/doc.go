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
//
// # The format of an edit
//
// An edit is one line of JSON, which is never encoded again. Keys, ids and signatures are lower-case
// hex.
//
//	{"v":1,"collective":"…","signer":"…","by":"…","key":"…","name":"ben","role":"steer","ends":[],"keep":[],"nonce":"…","sig":"…"}
//
// Its fields are:
//
//   - collective: the public half of the recovery key.
//   - signer, by: the signer's key, and the id of its admin grant, which is empty for the recovery
//     key.
//   - key, name, role: whom it concerns. One of the four roles makes a grant, and "revoked" a
//     revocation.
//   - ends: the grants to key that it ends. A revocation ends them all, and lists the edits that
//     ended their passes, so that those arrive with it.
//   - keep: the edits signed under the ended grants that still count.
//   - pass: true on a revocation makes key a pass, until a revocation without it.
//   - ticket: on a grant, the id of a ticket of several uses. A revocation with it also ends the
//     grants with that id that are not in keep.
//   - sig: always last. It is Ed25519 over "meshd/edit/1", a newline, and the line without that
//     field and its comma.
//
// An edit's id is the BLAKE2b-256 hash of those signed bytes. Unknown fields are signed and passed on.
// Duplicate fields, and fields that differ only in case, are refused. An edit is ignored until all
// that it names is held. It counts if the recovery key signed it, or if its by grant counts and every
// edit that ends that grant keeps it. A key's role is its highest grant that counts and is not ended.
//
// # The format of the rules
//
// A version of the team's rules is a revocation of a fixed key that nobody has, under the name
// meshd-rules, so that an older meshd stores it and passes it on. Its ends are the versions that it
// replaces. Of those that count, the one with the longest line of versions behind it is in force, and
// of two such the one with the lower id.
//
// Its field rules is {ms, steps, changes}. The changes are a JSON list of {start, end, new}, deflated
// and in base64. Each replaces some bytes of the file of the first version in ends, or of an empty
// file if steps is 0. The steps count the versions back to such a one, and are at most 64.
//
// # The format of a ticket
//
// A ticket is "meshd1" and then, in Crockford's base 32, a 2-byte big-endian length, the payload, and
// the first 5 bytes of the BLAKE2b-256 hash of prefix, length and payload. The payload is the team's
// id and the inviter's key, and then the 128-bit secret, the name and each address, each after its
// length as a varint. The address "+" stands for QUIC at the port of the one before.
//
// A relay's offer has the prefix "meshdoffer1", and its maker's key and name. A pass has "meshdpass1",
// the team's id, its own seed, signed addresses and the two names. A recovery key has "meshdrecovery1"
// and the 32-byte seed, and is printed in capitals with hyphens.
package membership
