package web

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"

	"meshd/internal/store"
)

// A Right is what a token allows. Its value is the name of the token's file.
type Right string

// The rights.
const (
	// Full is all that the member may do.
	Full Right = "token"
	// Alerts is to pause, and to lift such pauses.
	Alerts Right = "alert-token"
	// Metrics is to read /metrics.
	Metrics Right = "metrics-token"
)

func rights() []Right { return []Right{Full, Alerts, Metrics} }

// The server's folder in the store, and its files besides the tokens.
const (
	folder      = "web"
	lockFile    = "lock"
	alertsFile  = "alerts.json"
	addressFile = "address"
)

// minToken keeps an emptied or cut file from being a token that can be guessed.
const minToken = 20

// Token returns the token for a right. It makes one if there is none, or if replace is set.
func Token(ctx context.Context, dir store.Dir, right Right, replace bool) (string, error) {
	unlock, err := store.LockFile(ctx, dir.Path(folder, lockFile))
	if err != nil {
		return "", err
	}
	defer unlock()
	path := dir.Path(folder, string(right))
	if !replace {
		switch token, err := readToken(dir, right); {
		case err != nil || len(token) >= minToken:
			return token, err
		case token != "":
			return "", fmt.Errorf("the token in %s is shorter than %d characters\nhint: delete the file to get a new one", path, minToken)
		}
	}
	// A replaced file would keep its mode, which someone may have widened.
	if err := store.Remove(path); err != nil {
		return "", err
	}
	token := rand.Text()
	return token, store.Replace(path, []byte(token+"\n"))
}

func readToken(dir store.Dir, right Right) (string, error) {
	data, err := store.Read(dir.Path(folder, string(right)))
	return strings.TrimSpace(strings.TrimPrefix(string(data), byteOrderMark)), err
}

// rightOf returns what an Authorization header allows, or "". It reads the files
// each time, so that a token stops working as soon as it is replaced.
func rightOf(dir store.Dir, header string) Right {
	scheme, given, _ := strings.Cut(strings.TrimSpace(header), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	// Hashes are compared, since they have one length.
	got := sha256.Sum256([]byte(strings.TrimSpace(given)))
	var found Right
	for _, right := range rights() {
		token, _ := readToken(dir, right) // What cannot be read allows nothing.
		if want := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(got[:], want[:]) == 1 && len(token) >= minToken {
			found = right
		}
	}
	return found
}
