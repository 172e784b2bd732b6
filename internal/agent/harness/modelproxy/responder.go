package modelproxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

// writeTimeout frees a request's place if the harness does not read.
const writeTimeout = time.Minute

// object is a JSON object to be encoded.
type object = map[string]any

// event is one event of a stream. Its name is its type.
type event = object

const invalidRequest = "invalid_request_error"

// failure is an error as the harness is told it.
type failure struct {
	status  int
	kind    string
	message string
	// overflow has the harness compact its conversation.
	overflow bool
}

// failureOf quotes only the model's errors, whose secrets have been redacted.
func failureOf(err error) failure {
	cause, ok := errors.AsType[*model.Error](err)
	if !ok {
		return failure{status: http.StatusForbidden, kind: "permission_error", message: "Gatehouse does not let the run ask its model now"}
	}
	f := failure{status: http.StatusBadRequest, kind: invalidRequest, message: cause.Message, overflow: cause.Kind == model.ContextOverflow}
	switch cause.Kind {
	case model.KeyRefused:
		f.status, f.kind = http.StatusUnauthorized, "authentication_error"
	case model.QuotaSpent:
		f.status, f.kind = http.StatusPaymentRequired, "billing_error"
	case model.Unavailable, model.GarbledCall:
		f.status, f.kind = http.StatusServiceUnavailable, "api_error"
	}
	return f
}

// responder writes one response. No header of the provider's is in it.
type responder struct {
	w        http.ResponseWriter
	api      api
	streamed bool
	// started says that the status has been sent.
	started bool
}

// keepAlive sends signs of life until stop is called. It sends nothing at first, so that a quick error gets its own status.
func (r *responder) keepAlive(interval time.Duration) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
			if r.streamed {
				r.stream(r.api.ping())
			} else {
				r.send(http.StatusOK, "\n")
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

func (r *responder) reply(body string) {
	if r.streamed {
		r.stream(r.api.events(gjson.Parse(body))...)
		return
	}
	r.send(http.StatusOK, body)
}

func (r *responder) fail(f failure) {
	// Codex recognises an overflow only in a stream.
	_, isResponses := r.api.(responsesAPI)
	if r.streamed && (r.started || f.overflow && isResponses) {
		r.stream(r.api.errorEvents(f)...)
		return
	}
	r.streamed = false
	r.send(f.status, encode(r.api.errorBody(f)))
}

func (r *responder) stream(events ...event) {
	var all strings.Builder
	for _, e := range events {
		fmt.Fprintf(&all, "event: %s\ndata: %s\n\n", e["type"], encode(e))
	}
	r.send(http.StatusOK, all.String())
}

// send ignores errors, as there is nobody left to tell.
func (r *responder) send(status int, data string) {
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	if !r.started {
		r.started = true
		r.w.Header().Set("Content-Type", "application/json")
		if r.streamed {
			r.w.Header().Set("Content-Type", "text/event-stream")
		}
		r.w.WriteHeader(status)
	}
	_, _ = io.WriteString(r.w, data)
	_ = control.Flush()
}

// encode cannot fail, as its values are plain or come from valid JSON.
func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// with returns a JSON object with some of its fields replaced.
func with(value gjson.Result, replaced object) object {
	all := object{}
	for name, v := range value.ForEach {
		all[name.Str] = json.RawMessage(v.Raw)
	}
	maps.Copy(all, replaced)
	return all
}
