package harness

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// An Object is a hook's input, or a part of it. A key that is missing or of an
// unexpected type reads as empty: a tool may give its arguments any shape, and
// an error would let a paused session through.
//
// It is not a struct for encoding/json, whose reflection would be a sixth of the hook's time.
type Object map[string]gjson.Result

// Decode reads JSON text.
func Decode(input string) (Object, error) {
	input = strings.TrimPrefix(input, "\uFEFF")
	// gjson checks a large result three times as fast, but has no bound on how deep it recurses.
	const shallowEnough = 1 << 20
	if quick := len(input) <= shallowEnough && gjson.Valid(input); !quick && !json.Valid([]byte(input)) {
		return nil, json.Unmarshal([]byte(input), new(struct{}))
	}
	return gjson.Parse(input).Map(), nil
}

func (o Object) Text(key string) string   { return o[key].Str }
func (o Object) Flag(key string) bool     { return o[key].Type == gjson.True }
func (o Object) Number(key string) int    { return int(o[key].Num) }
func (o Object) Object(key string) Object { return o[key].Map() }

func (o Object) Texts(key string) (texts []string) {
	for _, item := range o[key].Array() {
		if o[key].IsArray() && item.Str != "" {
			texts = append(texts, item.Str)
		}
	}
	return texts
}
