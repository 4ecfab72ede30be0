package membership

import (
	"regexp"
	"strings"
	"testing"
)

func sampleTicket() Ticket {
	return Ticket{
		Collective: key("root"), Name: "acme", Inviter: key("fay"), Secret: []byte("0123456789abcdef"),
		Addrs: []string{"/ip4/192.0.2.1/tcp/7433", "/ip6/2001:db8::1/udp/7433/quic-v1"},
	}
}

func TestFormat1TicketAndRecoveryKeyAreUnchanged(t *testing.T) {
	equal(t, sampleTicket().String(), fixture(t, "ticket.txt"))
	equal(t, FormatRecoveryKey(private("root")), fixture(t, "recovery-key.txt"))
}

func pastings(s string) []string {
	wrap := func(between string) string { return regexp.MustCompile(".{30}").ReplaceAllString(s, "$0"+between) }
	return []string{
		s, strings.ToUpper(s), strings.ToLower(s),
		wrap("\r\n"), "> " + wrap("\n> "), wrap(" \\\n  "), wrap("\u00a0\u200b"),
		`"` + s + `"`, "“" + s + "”.", "```\n" + s + "\n```",
		"meshd join " + s, "ana@meshd1:~$ meshd join '" + s + "' --name ana",
		s[:20] + strings.NewReplacer("0", "O", "1", "l").Replace(s[20:]),
	}
}

func TestPastedTicketWorks(t *testing.T) {
	for _, text := range pastings(fixture(t, "ticket.txt")) {
		got, err := ParseTicket(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		equal(t, got, sampleTicket())
	}
}

func TestPastedRecoveryKeyWorks(t *testing.T) {
	for _, text := range pastings(fixture(t, "recovery-key.txt")) {
		got, err := ParseRecoveryKey(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		equal(t, got, private("root"))
	}
}

func TestCutOrMistypedTextSaysSo(t *testing.T) {
	ticket := func(s string) error { _, err := ParseTicket(s); return err }
	recovery := func(s string) error { _, err := ParseRecoveryKey(s); return err }
	for _, c := range []struct {
		text, prefix string
		parse, other func(string) error
	}{
		{fixture(t, "ticket.txt"), ticketPrefix, ticket, recovery},
		{strings.ToLower(strings.ReplaceAll(fixture(t, "recovery-key.txt"), "-", "")), recoveryPrefix, recovery, ticket},
	} {
		wantError(t, c.parse(c.text[1:]), "its start is missing")
		wantError(t, c.other(c.text), "that is not a")
		for i := len(c.prefix); i < len(c.text); i++ {
			wantError(t, c.parse(c.text[:i]), "cut short")
			wantError(t, c.parse(c.text[:i]+c.text[i+1:]), "mistyped")
			for _, typo := range alphabet + "ué" {
				if typo != rune(c.text[i]) {
					wantError(t, c.parse(c.text[:i]+string(typo)+c.text[i+1:]), "mistyped")
				}
			}
		}
	}
}

func TestTicketCannotDriveTheTerminal(t *testing.T) {
	ticket := sampleTicket()
	ticket.Name = "acme\x1b[2J"
	_, err := ParseTicket(ticket.String())
	wantError(t, err, "malformed")
}

// FuzzParseTicket also gives its input a good checksum, to reach the fields.
func FuzzParseTicket(f *testing.F) {
	payload, _ := decodeText("ticket", ticketPrefix, fixture(f, "ticket.txt"))
	f.Add(fixture(f, "ticket.txt"))
	f.Add(string(payload))
	f.Fuzz(func(t *testing.T, text string) {
		for _, text := range []string{text, ticketPrefix + encodeText(ticketPrefix, []byte(text))} {
			if ticket, err := ParseTicket(text); err == nil {
				again, _ := ParseTicket(ticket.String())
				equal(t, again, ticket)
			}
		}
	})
}

func FuzzParseRecoveryKey(f *testing.F) {
	f.Add(fixture(f, "recovery-key.txt"))
	f.Add(string(private("root").Seed()))
	f.Fuzz(func(t *testing.T, text string) {
		for _, text := range []string{text, recoveryPrefix + encodeText(recoveryPrefix, []byte(text))} {
			if root, err := ParseRecoveryKey(text); err == nil {
				again, _ := ParseRecoveryKey(FormatRecoveryKey(root))
				equal(t, again, root)
			}
		}
	})
}
