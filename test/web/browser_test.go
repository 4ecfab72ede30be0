package web

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var shots = flag.String("shots", "", "save screenshots in this `folder`")

// patience is long, since a busy machine must not fail a test.
const patience = 90 * time.Second

// A tab is the page in Chromium, on a phone's screen.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func needChromium(t *testing.T) string {
	return need(t, "chromium", "chromium", "chromium-browser", "google-chrome")
}

// browser is the one Chromium that all the tests share.
var browser struct {
	start sync.Once
	ctx   context.Context
	err   error
	stop  context.CancelFunc
}

// open opens the page in a profile of its own.
func open(t *testing.T, s site) tab {
	t.Helper()
	path := needChromium(t)
	browser.start.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.DisableGPU,
			chromedp.StartTimeout(patience), chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
		browser.ctx, browser.stop = chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
		browser.ctx, _ = chromedp.NewContext(browser.ctx) // It ends with its allocator.
		browser.err = chromedp.Do(browser.ctx)
	})
	check(t, browser.err)
	return tab{t, browser.ctx}.another(s, chromedp.WithNewBrowserContext())
}

// another opens a second tab. It fails the test at its end if the page has thrown an exception,
// broken its security policy, asked another site for anything or put its token in a URL.
func (b tab) another(s site, options ...chromedp.ContextOption) tab {
	t := b.t
	t.Helper()
	var mu sync.Mutex
	var faults []string
	listener := chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprintf("an exception: %+v", e.ExceptionDetails.Exception))
		case *cdplog.EventEntryAdded:
			if e.Entry.Source == "security" {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, s.base()+"/") || strings.Contains(e.Request.URL, s.Token) {
				faults = append(faults, "a request for "+e.Request.URL)
			}
		}
	})
	ctx, stop := chromedp.NewContext(b.ctx, append(options, listener, chromedp.WithNewWindow(true))...)
	t.Cleanup(func() {
		stop()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	check(t, chromedp.Do(ctx)) // The tab lives as long as the context of its first call.
	b = tab{t, ctx}
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	check(t, err)
	b.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate(s.URL))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

func eval[T any](b tab, script string) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	check(b.t, err)
	return value
}

// text returns what can be seen of the elements, each on a line.
func (b tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())
		.map((e) => e.innerText.replace(/\s+/g, ' ').trim()).join('\n')`, selector))
}

func (b tab) wait(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s; the page says:\n%s", what, b.text("header, h1, #detail, #notice, #outcome, li, dialog"))
		}
	}
}

func (b tab) waitText(selector string, words ...string) {
	b.t.Helper()
	b.wait(fmt.Sprintf("%q in %s", words, selector), func() bool {
		text := b.text(selector)
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// waitMachines waits for the machines' names and labels in order, as in "cy Waiting, ana Stopped".
func (b tab) waitMachines(want string) {
	b.t.Helper()
	b.wait(want, func() bool {
		return want == eval[string](b, `[...document.querySelectorAll('#machines li')]
			.map((e) => e.querySelector('.title').innerText + ' ' + e.querySelector('.label').innerText).join(', ')`)
	})
}

func (b tab) wantNoGreen() {
	b.t.Helper()
	if eval[bool](b, `!!document.querySelector('[data-tone=stopped]') || document.title.includes('Everything')`) {
		b.t.Fatalf("something is green:\n%s", b.text("body"))
	}
}

// click asks the page itself whether the button is ready, as chromedp's copy of it can be
// behind. It tries again if the button has moved from under the pointer.
func (b tab) click(selector string) {
	b.t.Helper()
	ready := fmt.Sprintf(`(() => {
		const button = document.querySelector(%q);
		window.clicked = false;
		button?.addEventListener('click', () => (window.clicked = true), {once: true});
		return !!button?.checkVisibility() && !button.disabled;
	})()`, selector)
	b.wait("a click on "+selector, func() bool {
		if eval[bool](b, ready) {
			b.do(chromedp.Click(chromedp.CSS(selector)))
		}
		return eval[bool](b, "window.clicked")
	})
}

// confirm clicks a button, answers its question, and waits until that is sent.
func (b tab) confirm(selector string) {
	b.t.Helper()
	b.click(selector)
	b.send()
}

func (b tab) send() {
	b.t.Helper()
	b.click("#go")
	b.waitGone("dialog")
}

func (b tab) waitGone(selector string) {
	b.t.Helper()
	b.wait(selector+" to go", func() bool { return b.text(selector) == "" })
}

// wantText compares all that can be seen of the elements.
func (b tab) wantText(selector, want string) {
	b.t.Helper()
	if got := b.text(selector); got != want {
		b.t.Errorf("%s says %q, want %q", selector, got, want)
	}
}

func (b tab) wantNoText(selector string, words ...string) {
	b.t.Helper()
	text := b.text(selector)
	if i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(text, word) }); i >= 0 {
		b.t.Errorf("%q is in %s: %s", words[i], selector, text)
	}
}

// waitReady waits until the dialog takes an answer.
func (b tab) waitReady() { b.t.Helper(); b.waitGone("#go:disabled") }

func (b tab) waitFocus(id string) {
	b.t.Helper()
	b.wait("the focus on #"+id, func() bool { return b.focus() == id })
}

func (b tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b tab) focus() string { b.t.Helper(); return eval[string](b, `document.activeElement.id`) }

// spoken returns the controls and headings as a screen reader is given them, as in "button: Cancel".
func (b tab) spoken() (items []string) {
	b.t.Helper()
	tree, err := chromedp.Call(b.ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	check(b.t, err)
	for _, node := range tree.Nodes {
		if node.Ignored || node.Role == nil || node.Name == nil {
			continue
		}
		if role := strings.Trim(string(node.Role.Value), `"`); slices.Contains([]string{"button", "textbox", "heading", "dialog"}, role) {
			items = append(items, role+": "+strings.Trim(string(node.Name.Value), `"`))
		}
	}
	return items
}

// faultsOfLooks lists what is wider than the screen, too small to tap, or has under 4.5 times the light of its background.
const faultsOfLooks = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
	const light = (...layers) => {
		for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => (v /= 255) <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4);
		return .2126 * r + .7152 * g + .0722 * b + .05;
	};
	const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	const faults = [];
	for (const e of [...document.querySelectorAll('body *')].filter((e) => e.checkVisibility())) {
		const box = e.getBoundingClientRect(), name = e.tagName + ' ' + e.textContent.slice(0, 30);
		if (box.right > innerWidth) faults.push('too wide: ' + name);
		if (e.matches('button, input') && Math.min(box.width, box.height) < 44) faults.push('too small: ' + name);
		const ratio = light(getComputedStyle(e).color) / light(...behind(e));
		if (e.textContent && !e.children.length && Math.max(ratio, 1 / ratio) < 4.5) faults.push('too faint: ' + name);
	}
	return faults;
})()`

// look checks the page on a desktop and a phone, dark and light, and saves screenshots if asked to.
func (b tab) look(name string) {
	b.t.Helper()
	for _, screen := range [][2]int64{{1200, 700}, {360, 740}} {
		for _, scheme := range []string{"dark", "light"} {
			view := fmt.Sprintf("%s-%d-%s", name, screen[0], scheme)
			b.do(chromedp.EmulateViewport(screen[0], screen[1]))
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			check(b.t, err)
			if faults := eval[[]string](b, faultsOfLooks); len(faults) > 0 {
				b.t.Errorf("%s: %q", view, faults)
			}
			if *shots != "" {
				png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				check(b.t, err)
				check(b.t, os.WriteFile(filepath.Join(*shots, view+".png"), png, 0o644))
			}
		}
	}
}
