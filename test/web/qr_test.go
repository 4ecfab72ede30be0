package web

import (
	"bytes"
	"image"
	"image/draw"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// scan draws a command's output as a dark terminal would, and reads the QR code in it.
func scan(t *testing.T, output string) string {
	zbarimg := need(t, "zbar-tools", "zbarimg")
	const cell = 6
	screen := image.NewGray(image.Rect(0, 0, 80*cell, 80*cell))
	for y, line := range strings.Split(output, "\n") {
		for x, r := range []rune(line) {
			for half, inked := range []string{"█▀", "█▄"} {
				if strings.ContainsRune(inked, r) {
					draw.Draw(screen, image.Rect(0, 0, cell, cell).Add(image.Pt(x, 2*y+half).Mul(cell)), image.White, image.Point{}, draw.Src)
				}
			}
		}
	}
	var picture bytes.Buffer
	check(t, png.Encode(&picture, screen))
	path := filepath.Join(t.TempDir(), "screen.png")
	check(t, os.WriteFile(path, picture.Bytes(), 0o600))
	out, err := exec.CommandContext(t.Context(), zbarimg, "--quiet", "--raw", "--nodbus", path).Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}
