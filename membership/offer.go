package membership

import "slices"

const offerPrefix = "meshdoffer1"

// An Offer is a ticket the other way round: it lets its bearer dial the node
// that made it, and admit that node to one collective. It is for a node that can be
// dialled and cannot dial the admin.
type Offer struct {
	Node   Key
	Name   string // the node's
	Addrs  []string
	Secret []byte
}

// String returns the offer, secret included, as one word of lower-case letters and digits.
func (o Offer) String() string {
	return encodeFields(offerPrefix, slices.Clone(o.Node[:]), append([]string{string(o.Secret), o.Name}, foldAddrs(o.Addrs)...))
}

// ParseOffer reads an offer as a person pastes it, like [ParseTicket].
func ParseOffer(text string) (Offer, error) {
	keys, fields, err := decodeFields("relay's offer", offerPrefix, text, 1)
	if err != nil {
		return Offer{}, err
	}
	return Offer{Node: keys[0], Secret: []byte(fields[0]), Name: fields[1], Addrs: unfoldAddrs(fields[2:])}, nil
}
