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
package mesh
