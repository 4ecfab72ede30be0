package jsonc

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// A Syntax says what a harness takes in its settings beyond plain JSON.
type Syntax struct{ ByteOrderMark, Comments, TrailingCommas bool }

// Check returns why the harness rejects a document, or nil.
func (d Syntax) Check(doc *Document) error {
	body, marked := strings.CutPrefix(doc.Text, ByteOrderMark)
	if marked && !d.ByteOrderMark {
		return errors.New("it starts with a byte order mark")
	}
	syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(json.RawMessage)))
	if !bad {
		return nil
	}
	if at := syntax.Offset - 1; body[at] == '/' && !d.Comments {
		return fmt.Errorf("line %d has a comment", 1+strings.Count(body[:at], "\n"))
	}
	for v := range doc.Root.All() {
		if all := Items(v); len(all) > 0 && !d.TrailingCommas {
			if at, trailing := doc.commaAfter(all[len(all)-1]); trailing {
				return fmt.Errorf("line %d has a trailing comma", doc.LineAt(at))
			}
		}
	}
	return nil
}
