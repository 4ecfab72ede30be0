package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"rsc.io/qr"

	"meshd/internal/client"
	"meshd/internal/web"
)

func (a *app) web() *cobra.Command {
	var listen, public string
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve the page for a phone, the HTTP API and the metrics",
		Long: `Print the page's link, and serve it until interrupted. Whoever has the link can
steer as this machine can. With the setting web in config.toml the daemon serves
the page, and this only prints the link.`,
		Example: `  meshd web
  meshd web --url https://ana.example.ts.net`,
		Args: arity(0, 0),
		RunE: a.withStoreAnyway(func(ctx context.Context, c *client.Client, _ []string) (err error) {
			address := cmp.Or(listen, c.Config().Web, web.DefaultAddress)
			if _, _, err := web.SplitAddress(address); err != nil {
				return usageError{err}
			}
			if public != "" {
				if public, err = web.ParseBase(public); err != nil {
					return usageError{err}
				}
			}
			if served := web.Served(c.Dir()); served != "" && (listen == "" || listen == served) && c.Network(ctx).Running {
				return a.printLink(ctx, c, served, public, "the daemon serves it, on "+served)
			}
			l, err := web.Listen(ctx, address)
			if err != nil {
				return fmt.Errorf("%w\nhint: --listen chooses another address; if meshd web runs already, meshd web token prints its token", err)
			}
			defer l.Close()
			if err := a.printLink(ctx, c, l.Addr().String(), public, "serving on "+l.Addr().String()+" until interrupted"); err != nil {
				return err
			}
			if len(c.Team().Peers()) > 0 && !c.DaemonRuns(ctx) {
				a.warn("the daemon is not running, so no other machine is reached until it is: meshd run")
			}
			return web.Serve(ctx, l, c, slog.New(slog.NewTextHandler(a.Stderr, nil)))
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "listen on this `HOST:PORT` (default "+web.DefaultAddress+")")
	cmd.Flags().StringVar(&public, "url", "", "print the link for this `URL`, at which a proxy shows the page")
	cmd.AddCommand(a.webToken())
	return a.forPeople(cmd)
}

func (a *app) printLink(ctx context.Context, c *client.Client, address, public, serving string) error {
	token, err := web.Token(ctx, c.Dir(), web.Full, false)
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	link := web.Link(cmp.Or(public, web.Base(address, host)), token)
	warning := web.Exposure(address)
	if warning != "" {
		a.warn(warning)
	}
	return emit(a, struct {
		URL   string `json:"url"`
		Token string `json:"token"`
	}{link, token}, func() {
		a.say(link, "")
		a.say(qrLines(link, a.colours)...)
		a.say("", "whoever has this link can steer as "+c.Team().Name+"; meshd web token --new replaces it")
		if warning == "" && public == "" {
			a.say("it opens on this machine alone; for a phone, put tailscale serve or an HTTPS proxy in front, and add --url")
		}
		a.say(serving)
	})
}

// qrLines draws a QR code, two rows to a line. It inks the light squares, as suits a
// dark terminal, and with colours it is right on any. A text too long for one gets none.
func qrLines(text string, colours bool) (lines []string) {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return nil
	}
	const margin = 4
	blocks := map[[2]bool]string{{false, false}: "█", {false, true}: "▀", {true, false}: "▄", {true, true}: " "}
	for y := -margin; y < code.Size+margin; y += 2 {
		var line strings.Builder
		for x := -margin; x < code.Size+margin; x++ {
			line.WriteString(blocks[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		if colours {
			lines = append(lines, "\x1b[38;5;231;48;5;16m"+line.String()+"\x1b[0m")
		} else {
			lines = append(lines, line.String())
		}
	}
	return lines
}

func (a *app) webToken() *cobra.Command {
	var alerts, metrics, replace bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print or replace a token for the page and the HTTP API",
		Long:  "Print the token of the page's link, or one that may do less. A token that is replaced stops working at once.",
		Example: `  meshd web token --alerts > /etc/prometheus/meshd.token
  meshd web token --new`,
		Args: arity(0, 0),
		RunE: a.withStoreAnyway(func(ctx context.Context, c *client.Client, _ []string) error {
			right := web.Full
			if alerts {
				right = web.Alerts
			} else if metrics {
				right = web.Metrics
			}
			token, err := web.Token(ctx, c.Dir(), right, replace)
			if err != nil {
				return err
			}
			return emit(a, struct {
				Token string `json:"token"`
			}{token}, func() { a.say(token) })
		}),
	}
	cmd.Flags().BoolVar(&alerts, "alerts", false, "the token that can only pause, and lift its own pauses")
	cmd.Flags().BoolVar(&metrics, "metrics", false, "the token that can only read /metrics")
	cmd.Flags().BoolVar(&replace, "new", false, "replace the token")
	cmd.MarkFlagsMutuallyExclusive("alerts", "metrics")
	return a.forPeople(cmd)
}
