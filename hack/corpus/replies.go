package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/text"
)

// recording is what a model's server once answered.
type recording struct {
	Source   string       `json:"source"`
	API      provider.API `json:"api"`
	Streamed bool         `json:"streamed"`
	Status   int          `json:"status"`
	Body     string       `json:"body"`
	// Calls is nil for an error.
	Calls []recordedCall `json:"calls"`
}

type recordedCall struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments"`
}

func readRecordings(path string) ([]recording, error) {
	return readLines(path, "replies", func(r recording) error {
		if !slices.Contains(provider.APIs, r.API) || r.Status < http.StatusOK || r.Status > 599 {
			return errors.New("want the api chat, responses or messages, and an HTTP status")
		}
		return nil
	})
}

// replayAll prints how many recordings had each outcome, and fails if an outcome differs from the recorded outcome.
func replayAll(ctx context.Context, out io.Writer, recordings []recording) error {
	counts := map[string]int{}
	var mismatches []error
	for i, r := range recordings {
		outcome, err := r.replay(ctx)
		if err != nil {
			outcome = "mismatch"
			mismatches = append(mismatches, fmt.Errorf("reply %d: %s", i+1, text.Line(r.Source+": "+err.Error(), 1000)))
		}
		counts[outcome]++
	}
	var report strings.Builder
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&report, "  %-24s %6d\n", outcome, counts[outcome])
	}
	_, err := io.WriteString(out, report.String())
	return errors.Join(append(mismatches, err)...)
}

// replay serves the recording on loopback to a real client.
func (r recording) replay(ctx context.Context) (outcome string, mismatch error) {
	server := httptest.NewServer(r)
	defer server.Close()
	client, err := model.New(model.Config{Name: "custom:recorded", API: r.API, BaseURL: server.URL, Retry: model.RetryPolicy{Attempts: 1}})
	if err != nil {
		return "", err
	}
	reply, err := client.Complete(ctx, model.Request{Messages: []model.Message{{Role: model.User, Text: "Hello"}}})
	if failure, classified := errors.AsType[*model.Error](err); classified && r.Calls == nil {
		return "error: " + string(failure.Kind), nil
	}
	got := callsOf(reply)
	switch {
	case err != nil:
		return "", fmt.Errorf("want %d calls, got %w", len(r.Calls), err)
	case r.Calls == nil:
		return "", errors.New("want an error, got a reply")
	case !reflect.DeepEqual(got, r.Calls):
		return "", fmt.Errorf("want the calls %v, got %v", r.Calls, got)
	case len(got) == 0:
		return "no calls, as recorded", nil
	default:
		return "calls, as recorded", nil
	}
}

func (r recording) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Streamed {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	w.WriteHeader(r.Status)
	_, _ = io.WriteString(w, r.Body) // The client reports a broken connection.
}

// callsOf leaves arguments that are not JSON as text.
func callsOf(reply model.Reply) []recordedCall {
	calls := make([]recordedCall, len(reply.Calls))
	for i, call := range reply.Calls {
		calls[i].Name = call.Name
		if json.Unmarshal([]byte(call.Arguments), &calls[i].Arguments) != nil {
			calls[i].Arguments = call.Arguments
		}
	}
	return calls
}
