package control

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// wire is how answers are written and read. One can list thousands of sessions, which
// encoding/json takes several times as long to read, and most of their fields are zero.
var wire = json.JoinOptions(
	json.OmitZeroStructFields(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true),
	jsonv1.OmitEmptyWithLegacySemantics(true), jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true),
)

func writeAnswer[Answer any](w io.Writer, a Answer) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, wire), &a)
}

// readAnswers returns a function that reads the next answer.
func readAnswers[Answer any](r io.Reader) func() (Answer, error) {
	answers := jsontext.NewDecoder(r, wire)
	return func() (a Answer, err error) {
		err = json.UnmarshalDecode(answers, &a)
		return a, err
	}
}
