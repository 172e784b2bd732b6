//go:build linux

package main

import (
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"time"

	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

// witness returns the server that observes the runs from outside. It is their model, and receives their calls' effects
// and their failpoints. It records each request, and holds the request while a fault for that moment is injected.
func (h *harness) witness() (http.Handler, error) {
	model := script.NewServer("")
	model.Intercept = h.handleModelRequest
	for _, run := range h.plan.Runs {
		if err := model.Put(run.Name, scriptOf(h.namespace, run)); err != nil {
			return nil, err
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", model)
	mux.HandleFunc("POST /points", func(w http.ResponseWriter, r *http.Request) {
		h.handleCall(w, r, check.Observation{Moment: schedule.Moment(r.FormValue("point"))})
	})
	mux.HandleFunc("POST /effects", func(w http.ResponseWriter, r *http.Request) {
		h.handleCall(w, r, check.Observation{Moment: schedule.Acting, Edited: r.FormValue("edited") == "true", Receipt: "receipt-" + rand.Text()})
	})
	return mux, nil
}

func (h *harness) handleCall(w http.ResponseWriter, r *http.Request, seen check.Observation) {
	run := h.runs[r.FormValue("run")]
	if run == nil || run.CallAt(r.FormValue("call"), seen.Moment) == nil {
		http.Error(w, "the schedule has no such call", http.StatusNotFound)
		return
	}
	call := run.CallAt(r.FormValue("call"), seen.Moment)
	seen.Call, seen.Turn = call.ID, call.Turn
	agent := h.observe(r, run, seen)
	h.injectIfDue(r.Context(), run, *call, seen.Moment, agent)
	_, _ = io.WriteString(w, seen.Receipt)
}

func (h *harness) handleModelRequest(r *http.Request, req script.Request) (breakOff bool) {
	run := h.runs[req.Model]
	seen := check.ReadRequest(req.Messages)
	agent := h.observe(r, run, seen)
	for _, call := range run.Calls {
		if call.Turn != seen.Turn {
			continue
		}
		if hit := h.injectIfDue(r.Context(), run, call, schedule.Thinking, agent); hit {
			return call.Fault.Kind == schedule.DropStream
		}
	}
	return false
}

// observe records an observation, and returns the address that it came from.
func (h *harness) observe(r *http.Request, run *check.Run, seen check.Observation) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	seen.Time = time.Now()
	seen.Agent, _, _ = net.SplitHostPort(r.RemoteAddr)
	run.Observations = append(run.Observations, seen)
	if pod := r.FormValue("pod"); pod != "" {
		h.pods[run.Name+seen.Agent] = pod
	}
	return seen.Agent
}
