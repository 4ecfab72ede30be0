package membership

import (
	"encoding/binary"
	"errors"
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
	payload := slices.Concat(t.Collective[:], t.Inviter[:])
	for _, field := range append([]string{string(t.Secret), t.Name}, t.Addrs...) {
		payload = append(binary.AppendUvarint(payload, uint64(len(field))), field...)
	}
	return ticketPrefix + encodeText(ticketPrefix, payload)
}

// ParseTicket reads a ticket as a person pastes it: in any case, wrapped,
// quoted, with spaces in it or other words around it. The error says so if it
// was cut or mistyped.
func ParseTicket(text string) (Ticket, error) {
	payload, err := decodeText("ticket", ticketPrefix, text)
	if err != nil {
		return Ticket{}, err
	}
	malformed := errors.New("the ticket is malformed\nhint: ask for a new one")
	const keySize = len(Key{})
	if len(payload) < 2*keySize {
		return Ticket{}, malformed
	}
	t := Ticket{Collective: Key(payload), Inviter: Key(payload[keySize:])}
	var fields []string
	for rest := payload[2*keySize:]; len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return Ticket{}, malformed
		}
		fields = append(fields, string(rest[n:][:size]))
		rest = rest[n+int(size):]
	}
	// The name and the addresses end up on the joiner's terminal.
	if len(fields) < 2 || slices.ContainsFunc(fields[1:], unprintable) {
		return Ticket{}, malformed
	}
	t.Secret, t.Name, t.Addrs = []byte(fields[0]), fields[1], append(t.Addrs, fields[2:]...)
	return t, nil
}

func unprintable(s string) bool {
	return !utf8.ValidString(s) || strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsPrint(c) })
}
