// Package mesh connects the members of a collective and moves their signed
// bytes: lines, edits and addresses. It does not know what a line means.
//
// Call [Start] to run a node and [Join] to redeem a ticket. [Enlist] admits a
// relay by its offer, and [Visit] runs a guest. Addresses are multiaddrs as text,
// such as /ip4/192.0.2.7/tcp/7433; in a [Config], HOST[:PORT] means TCP and QUIC.
//
// A line given to [Mesh.Publish] reaches connected members by gossip, which is
// fast and may lose it. Catch-up is what delivers: on every new connection, and
// with two members a round after any change, nodes compare their logs and send each
// other what is missing. So a line may be offered more than once and in any
// order, and it must be in the [Log] before it is published.
//
// Only current members get lines, and only they and guests trade notes. Anyone else
// may redeem a ticket or present edits, within limits. A revoked node is also
// given the edits that prove its revocation. A node that is not a member by
// its own roster keeps running, so that it can spread or hear of a recovery.
//
// Nothing is contacted but members' addresses: there is no DHT, bootstrap
// server or port mapping, and no multicast unless [Config.LAN] is set.
//
// # What stands in for libp2p's own services
//
//   - The hello on each connection, for identify, which would tell strangers
//     this node's addresses and protocols.
//   - The book of signed addresses, for the peerstore, which is in memory and
//     forgets an absent peer in minutes.
//   - The dial loop, for the connection manager and gossipsub's direct peers,
//     which trim a full mesh and redial only every five minutes.
//   - Probes, for keep-alives, which take half a minute to find a dead connection.
//   - Reservations on the members that relay, for AutoRelay, which waits to be
//     judged unreachable by more observers than a small team has.
//   - A view of the network that holds only members, for gossipsub's peer
//     filter, which does not stop a flood publish.
//
// # Protocols
//
// Connections are TCP with Noise and yamux, or QUIC, authenticated by the node's key. Relays and hole
// punching are libp2p's circuit v2 and DCUtR. A relayed connection has no limit of time or data, and a
// direct one is tried at once, after 20 s and 60 s, and then hourly. On a LAN the service is
// _meshd._udp.
//
// A frame is a varint length, a kind byte and a body. Unknown kinds and JSON fields are skipped.
//
//   - /meshd/join/1 is open to anyone. It carries a ticket's secret, and back the roster, addresses
//     and steers, or a reason.
//   - /meshd/enlist/1 is open to anyone. It carries an offer's secret, and then the roster that has
//     its maker.
//   - /meshd/guest/1 is open to anyone until the verdict. It carries a guest's visa, then the
//     roster, addresses and lines one way, and presence and receipts the other.
//   - /meshd/link/1 is open to anyone until the verdict. It carries a greeting, with edits if the
//     sender is not known, and then receipts, presence, history and pings.
//   - /meshd/gossip/1 is for members. It is gossipsub, signed and flood-published, with lines,
//     edits and addresses.
//   - /meshd/catchup/1 is for members. It carries digests, and what differs.
//
// # When an absent member is dialled
//
//   - For 30 s after it goes, or after either side starts, wakes or moves: at every address, about
//     every 2 s.
//   - After that: each time after half of its absence, and at least every 10 minutes. Private
//     addresses at which it was never reached are left out, and QUIC is tried only every 10
//     minutes.
//   - While it lacks a steer that matters: every 3 s, by the sender, or in the sender's absence by
//     all who hold the steer.
//   - While it is this node's way back, as its relay or its last contact: every 3 s.
//   - After it turned this node away as a non-member: in 30 s, or when the roster changes.
//
// A node behind a NAT sends one small packet every 4 s, which is how it notices a new public address.
package mesh
