package membership

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ticketPrefix = "meshd1"

// A Ticket lets its bearer ask one admin for a grant. The role, expiry and
// uses are not in it: the inviter alone knows and enforces them.
type Ticket struct {
	Collective Key
	Name       string // the collective's
	Inviter    Key
	Addrs      []string // where the inviter can be reached
	Secret     []byte
}

// String returns the ticket, secret included, as one word of lower-case
// letters and digits.
func (t Ticket) String() string {
	return encodeFields(ticketPrefix, slices.Concat(t.Collective[:], t.Inviter[:]), append([]string{string(t.Secret), t.Name}, foldAddrs(t.Addrs)...))
}

// ParseTicket reads a ticket as a person pastes it: in any case, wrapped,
// quoted, with spaces in it or other words around it. The error says so if it
// was cut or mistyped.
func ParseTicket(text string) (Ticket, error) {
	keys, fields, err := decodeFields("ticket", ticketPrefix, text, 2)
	if err != nil {
		return Ticket{}, err
	}
	return Ticket{Collective: keys[0], Inviter: keys[1], Secret: []byte(fields[0]), Name: fields[1], Addrs: unfoldAddrs(fields[2:])}, nil
}

// encodeFields writes some keys, and then fields of any length.
func encodeFields(prefix string, keys []byte, fields []string) string {
	for _, field := range fields {
		keys = append(binary.AppendUvarint(keys, uint64(len(field))), field...)
	}
	return prefix + encodeText(prefix, keys)
}

// decodeFields reads n keys, a secret, and at least one field of text.
func decodeFields(what, prefix, text string, n int) (keys []Key, fields []string, err error) {
	payload, err := decodeText(what, prefix, text)
	if err != nil {
		return nil, nil, err
	}
	malformed := fmt.Errorf("the %s is malformed\nhint: ask for a new one", what)
	for range n {
		if len(payload) < len(Key{}) {
			return nil, nil, malformed
		}
		keys, payload = append(keys, Key(payload)), payload[len(Key{}):]
	}
	for len(payload) > 0 {
		size, n := binary.Uvarint(payload)
		if n <= 0 || size > uint64(len(payload)-n) {
			return nil, nil, malformed
		}
		fields = append(fields, string(payload[n:][:size]))
		payload = payload[n+int(size):]
	}
	// The name and the addresses end up on a terminal.
	if len(fields) < 2 || slices.ContainsFunc(fields[1:], unprintable) {
		return nil, nil, malformed
	}
	return keys, fields, nil
}

// quicToo stands for the QUIC address at the host and port of the TCP address
// before it.
const quicToo = "+"

var tcpPort = regexp.MustCompile(`/tcp/(\d+)`)

func overQUIC(addr string) string { return tcpPort.ReplaceAllString(addr, "/udp/$1/quic-v1") }

func foldAddrs(addrs []string) []string {
	folded := slices.Clone(addrs)
	for i := 1; i < len(addrs); i++ {
		if addrs[i] != addrs[i-1] && addrs[i] == overQUIC(addrs[i-1]) {
			folded[i] = quicToo
		}
	}
	return folded
}

func unfoldAddrs(folded []string) (addrs []string) {
	for i, a := range folded {
		if a == quicToo && i > 0 {
			a = overQUIC(addrs[i-1])
		}
		addrs = append(addrs, a)
	}
	return addrs
}

func unprintable(s string) bool {
	return !utf8.ValidString(s) || strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsPrint(c) })
}
