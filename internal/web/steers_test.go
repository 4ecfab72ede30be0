package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"meshd/steer"
)

func TestEachKindDoesAsItsCommand(t *testing.T) {
	d := newDesk(t)
	stop := d.steer(Full, byteOrderMark+`{"kind":" Stop ","to":" ALL ","text":" now\r\n","for":"30 min"}`+"\r\n")
	l := d.inForce()[0]
	if stop.Kind != "stop" || l.Stop != steer.Suspend || !l.Park || !l.AlsoNew || l.Text != "now" || l.Expires.Sub(l.Time) != 30*time.Minute {
		t.Errorf("got %+v", l)
	}
	d.steer(Full, `{"kind":"pause","to":"lane:ci","text":"old","key":"k"}`)
	d.steer(Full, `{"kind":"pause","to":"lane:ci","text":"new","key":"k"}`)
	veto := d.steer(Full, `{"kind":"veto","to":"here","text":"freeze","commands":["git push"],"for":"5d"}`)
	d.steer(Full, `{"kind":"tell","to":"ana","text":"hello"}`)
	d.wantInForce("freeze", "new", "now")
	d.steer(Full, `{"kind":"lift","to":"`+stop.ID[:8]+`"}`)
	d.steer(Full, `{"kind":"lift","id":"`+veto.ID+`"}`)
	d.wantInForce("new")
	d.steer(Full, `{"kind":"lift","to":"all","key":"k"}`)
	d.wantInForce()
	d.steer(Full, `{"kind":"stop","to":"all","kill":true}`)
	if l := d.inForce()[0]; l.Stop != steer.Kill {
		t.Errorf("got %+v", l)
	}
	d.steer(Full, `{"kind":"resume","to":"all"}`)
	d.wantInForce()
	d.want(http.StatusOK, Full, "/api/v1/history", "", `"how":"lifted"`, `"how":"resumed"`)
}

var badCommands = map[string]string{
	` `:                                      "empty",
	`kind=stop`:                              "as JSON",
	`[]`:                                     "JSON object",
	`null`:                                   `"kind"`,
	`{"kind":"stop","to":"all"}{}`:           "goes on",
	`{"kind":"halt","to":"all"}`:             `"halt"`,
	`{"kind":"stop"}`:                        `"to" is missing`,
	`{"kind":"stop","to":"bob"}`:             `no member or session is called "bob"`,
	`{"kind":"stop","to":"all","lane":"ci"}`: `unknown field "lane"`,
	`{"kind":"stop","to":"all","for":30}`:    `"for" must be a string`,
	`{"kind":"stop","to":"all","for":"soon"}`:             "not a duration",
	`{"kind":"stop","to":"all","for":"2d"}`:               "at most 24h",
	`{"kind":"stop","to":"all","for":"1h","until":"9pm"}`: "not both",
	`{"kind":"stop","to":"all","timeout":"1h"}`:           "at most 30s",
	`{"kind":"pause","to":"all","kill":true}`:             `"kill" does not go with pause`,
	`{"kind":"resume","to":"all","key":"k"}`:              `"key" does not go with resume`,
	`{"kind":"veto","to":"all","commands":"git"}`:         `"commands" must be a list`,
	`{"kind":"tell","to":"all"}`:                          "text is empty",
	`{"kind":"lift"}`:                                     `"id" or its "key"`,
	`{"kind":"lift","key":"k","to":"ben"}`:                "takes no address",
}

func TestABadCommandNamesItsFaultAndSendsNothing(t *testing.T) {
	d := newDesk(t)
	for body, words := range badCommands {
		d.want(http.StatusBadRequest, Full, steers, body, words)
	}
	d.want(http.StatusNotFound, Full, steers, `{"kind":"lift","id":"abcd"}`, "no line")
	d.want(http.StatusNotFound, Full, "/api/v1/receipts/abcd", "", "no line")
	d.want(http.StatusBadRequest, Full, "/api/v1/history?since=then", "", "not a time")
	d.want(http.StatusRequestEntityTooLarge, Full, steers, `{"text":"`+strings.Repeat("x", maxSteerBytes)+`"}`)
	if lines := d.Lines(); len(lines) > 0 {
		t.Errorf("sent %d lines", len(lines))
	}
}

func TestAMistakeInTheSettingsDoesNotHoldUpAStop(t *testing.T) {
	d := newDesk(t)
	d.Options.Lenient = true
	d.restart()
	d.WriteFile("config.toml", "share = ")
	d.steer(Full, `{"kind":"stop","to":"all","text":"now"}`)
	d.wantInForce("now")
}

func FuzzCommand(f *testing.F) {
	f.Add([]byte(`{"kind":"veto","to":"all","text":"x","commands":["git push"],"for":"2d","key":"k"}`))
	for body := range badCommands {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, wait, err := parseCommand(data)
		order, _ := c.Parse()
		if err == nil && (!order.Kind.Known() || wait > maxWait || order.Check() != nil) {
			t.Errorf("accepted %+v", c)
		}
	})
}
