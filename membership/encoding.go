package membership

import (
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/blake2b"
)

// Tickets and recovery keys pass through chat, mail and handwriting, so both
// are a prefix and then, in Crockford's base 32, a length, the payload and a
// checksum. The length tells a cut text from a mistyped one.
const (
	alphabet     = "0123456789abcdefghjkmnpqrstvwxyz"
	lengthSize   = 2
	checksumSize = 5
)

func textEncoding() *base32.Encoding {
	return base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)
}

// encodeText returns what follows the prefix.
func encodeText(prefix string, payload []byte) string {
	data := append(binary.BigEndian.AppendUint16(nil, uint16(len(payload))), payload...)
	sum := blake2b.Sum256(slices.Concat([]byte(prefix), data))
	return textEncoding().EncodeToString(append(data, sum[:checksumSize]...))
}

// decodeText finds the payload in pasted text, whatever is around it. The
// errors call it what, and never quote the text, which is a secret.
func decodeText(what, prefix, text string) ([]byte, error) {
	if len(text) > maxPasted {
		return nil, fmt.Errorf("that is not a %s: it is %d bytes long", what, len(text))
	}
	text = strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, text)
	// A shell prompt or a host's name may hold the prefix too.
	const tries = 4
	err := fmt.Errorf("that is not a %s, or its start is missing", what)
	for range tries {
		var found bool
		if _, text, found = strings.Cut(text, prefix); !found {
			break
		}
		var payload []byte
		if payload, err = readText(what, prefix, text); err == nil {
			return payload, nil
		}
	}
	return nil, err
}

func readText(what, prefix, text string) ([]byte, error) {
	text = strings.NewReplacer("o", "0", "i", "1", "l", "1").Replace(text)
	enc := textEncoding()
	cut := fmt.Errorf("the %s is cut short or mistyped: its checksum is not all there\nhint: copy all of it again", what)
	mistyped := fmt.Errorf("the %s is mistyped: its checksum does not match\nhint: copy it again", what)
	if len(text) < enc.EncodedLen(lengthSize) {
		return nil, cut
	}
	head, err := enc.DecodeString(text[:enc.EncodedLen(lengthSize)])
	if err != nil || len(head) < lengthSize {
		return nil, mistyped
	}
	size := int(binary.BigEndian.Uint16(head))
	digits := enc.EncodedLen(lengthSize + size + checksumSize)
	if len(text) < digits {
		return nil, cut
	}
	data, err := enc.DecodeString(text[:digits])
	if err != nil || len(data) < lengthSize+size {
		return nil, mistyped
	}
	payload := data[lengthSize:][:size]
	if encodeText(prefix, payload) != text[:digits] {
		return nil, mistyped
	}
	return payload, nil
}
