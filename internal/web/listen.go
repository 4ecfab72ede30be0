package web

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"meshd/internal/store"
)

// DefaultAddress is where meshd web listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7434"

// Listen opens HOST:PORT. With no host it is on loopback, and never on every interface by accident.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	host, port, err := SplitAddress(address)
	if err != nil {
		return nil, err
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot serve the page: %w", err)
	}
	return l, nil
}

// SplitAddress reads HOST:PORT, :PORT or PORT.
func SplitAddress(address string) (host, port string, err error) {
	clean := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(address)), "http://"), "/")
	if !strings.Contains(clean, ":") {
		clean = ":" + clean
	}
	host, port, err = net.SplitHostPort(clean)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return "", "", fmt.Errorf("%q is not HOST:PORT, such as %s", address, DefaultAddress)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return host, port, nil
}

// Exposure returns the warning for an address that is not on loopback, or "".
func Exposure(address string) string {
	if host, _, _ := net.SplitHostPort(address); net.ParseIP(host).IsLoopback() {
		return ""
	}
	return "serving plain HTTP on " + address + ": whoever can watch that network can read the token; " +
		"keep to loopback behind tailscale serve or an HTTPS proxy, unless the network is encrypted"
}

// ParseBase reads the URL at which a proxy shows the page.
func ParseBase(text string) (string, error) {
	clean := strings.TrimSpace(text)
	if !strings.Contains(clean, "://") {
		clean = "https://" + clean
	}
	u, err := url.Parse(clean)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.RawQuery != "" {
		return "", fmt.Errorf("%q is not the URL of a page, such as https://ops.example.ts.net", text)
	}
	u.Fragment, u.RawFragment = "", ""
	// The page's own addresses are relative to the last slash.
	return strings.TrimRight(u.String(), "/?") + "/", nil
}

// Base returns the URL of the page on a listener's address. The machine's name stands in for "every interface".
func Base(address, hostname string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort(hostname, port)
	}
	return "http://" + address + "/"
}

// Link returns what opens the page. A browser sends a fragment to no server.
func Link(base, token string) string { return base + "#token=" + url.QueryEscape(token) }

// NoteServed records the address on which the daemon serves the page, or with "" that it does not.
func NoteServed(dir store.Dir, address string) error {
	if address == "" {
		return store.Remove(dir.Path(folder, addressFile))
	}
	return store.ReplaceDerived(dir.Path(folder, addressFile), []byte(address))
}

// Served returns that address, which holds only while the daemon runs.
func Served(dir store.Dir) string {
	address, _ := store.Read(dir.Path(folder, addressFile))
	return string(address)
}
