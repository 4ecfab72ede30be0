package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// takes refuses a query that has anything but a route's parameters, each once. A filter that was passed over would give everything.
func takes(next handler, names ...string) handler {
	return func(w http.ResponseWriter, r request) error {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return refuse(http.StatusBadRequest, "cannot read the query: %w", err)
		}
		for _, name := range slices.Sorted(maps.Keys(query)) {
			if !slices.Contains(names, name) {
				return refuse(http.StatusBadRequest, "unknown parameter %.40q\nhint: this route takes %s", name, cmp.Or(strings.Join(names, ", "), "none"))
			}
			if len(slices.Compact(query[name])) > 1 {
				return refuse(http.StatusBadRequest, "%s is given more than once", name)
			}
		}
		return next(w, r)
	}
}

// flag reads a parameter that is true if it is given with no value.
func (r request) flag(name string) (bool, error) {
	text := strings.TrimSpace(r.URL.Query().Get(name))
	if text == "" {
		return r.URL.Query().Has(name), nil
	}
	set, err := strconv.ParseBool(text)
	if err != nil {
		return false, refuse(http.StatusBadRequest, "%s is %q, and must be true or false", name, text)
	}
	return set, nil
}
