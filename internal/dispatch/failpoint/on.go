//go:build chaos

package failpoint

import (
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// witness is the Service that hack/chaos makes in the namespace of its runs.
const witness = "http://witness:8080"

// direct has no proxy and no timeout, as the witness may hold a request for minutes.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Reach says that a run's call is at a point, and returns when the tests let it go on.
func Reach(point Point, run, call string) {
	pod, _ := os.Hostname()
	resp, err := direct.PostForm(witness+"/points", url.Values{"point": {string(point)}, "run": {run}, "call": {call}, "pod": {pod}})
	if err != nil {
		slog.Warn("The witness did not hear of a failpoint", "point", point, "error", err)
		return
	}
	_ = resp.Body.Close()
}

// Broken reports whether a run is to repeat its interrupted calls, so that the tests' checker can be seen to fail.
func Broken(run string) bool { return strings.HasPrefix(run, "broken-") }
