package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
)

const byteOrderMark = "\ufeff"

func readBody(w http.ResponseWriter, r request, limit int64) ([]byte, error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over %d KiB", limit>>10)
	}
	return data, bad(err)
}

// decode reads one JSON object. If strict is set, it must have no key that T lacks.
func decode[T any](data []byte, strict bool) (value T, err error) {
	dec := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark))))
	if strict {
		dec.DisallowUnknownFields()
	}
	err = dec.Decode(&value)
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF):
		return value, errors.New("the body is empty, and must be a JSON object")
	case mistyped && wrong.Field == "":
		return value, errors.New("the body must be a JSON object")
	case mistyped:
		wanted := map[reflect.Kind]string{reflect.Slice: "list", reflect.Map: "JSON object", reflect.Struct: "JSON object", reflect.Int: "whole number"}[wrong.Type.Kind()]
		if wanted == "" {
			wanted = wrong.Type.Kind().String()
		}
		return value, fmt.Errorf("%q must be a %s", wrong.Field, wanted)
	case err != nil:
		return value, fmt.Errorf("cannot read the body as JSON: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return value, errors.New("the body goes on after its JSON object")
	}
	return value, nil
}
