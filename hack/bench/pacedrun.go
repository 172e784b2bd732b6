package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

var notes = strings.Repeat("A line of an ordinary file, with sixty bytes in it, or so.\n", 100)

// pacedRun is an agent, with its journal and toolbox, whose model asks to read a 6 kB file each time
// that next is called. The model neither parses nor keeps requests, so the time and the heap are Gatehouse's.
type pacedRun struct {
	turn int
	last request

	ctx      context.Context
	proceed  chan struct{}
	requests chan request
	stop     func()
}

type request struct {
	tokens int64
	// took is the time from the model's reply to the end of this request.
	took time.Duration
}

func startRun(ctx context.Context) (*pacedRun, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	r := &pacedRun{ctx: ctx, proceed: make(chan struct{}), requests: make(chan request)}
	var running sync.WaitGroup
	running.Go(func() { cancel(errors.Join(errors.New("the run ended"), r.run(dir))) })
	r.stop = func() {
		cancel(nil)
		running.Wait()
		_ = sandbox.RemoveAll(dir)
	}
	return r, nil
}

// next lets the model reply, and waits for the request that follows.
func (r *pacedRun) next() error {
	for {
		select {
		case r.proceed <- struct{}{}:
		case r.last = <-r.requests:
			r.turn++
			return nil
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		}
	}
}

func (r *pacedRun) model() http.HandlerFunc {
	const reply = `data: {"choices":[{"index":0,"finish_reason":"tool_calls","delta":{"content":"I will read it again.","tool_calls":[` +
		`{"index":0,"id":"c","type":"function","function":{"name":"read_file","arguments":"{\"path\":\"notes\",\"limit\":%d}"}}]}}],` +
		`"usage":{"prompt_tokens":%d,"completion_tokens":20}}` + "\n\ndata: [DONE]\n\n"
	var mu sync.Mutex
	var replied time.Time
	limit := 1000 // differs in each call, as a run that repeats a call is stopped
	return func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		size, _ := io.Copy(io.Discard, req.Body)
		select {
		case r.requests <- request{tokens: size / 4, took: time.Since(replied)}:
		case <-r.ctx.Done():
			return
		}
		select {
		case <-r.proceed:
		case <-r.ctx.Done():
			return
		}
		replied = time.Now()
		w.Header().Set("Content-Type", "text/event-stream")
		limit++
		_, _ = fmt.Fprintf(w, reply, limit, size/4)
	}
}

func (r *pacedRun) run(dir string) error {
	workspace, scratch := filepath.Join(dir, "workspace"), filepath.Join(dir, "scratch")
	err := errors.Join(os.Mkdir(workspace, 0o700), os.Mkdir(scratch, 0o700), os.WriteFile(filepath.Join(workspace, "notes"), []byte(notes), 0o600))
	if err != nil {
		return err
	}
	client, stop, err := startToolbox(r.ctx, workspace, scratch, filepath.Join(dir, "socket"), toolbox.Options{})
	if err != nil {
		return err
	}
	defer stop()
	record, err := journal.Open(context.Background(), filepath.Join(dir, "journal"), io.Discard)
	if err != nil {
		return err
	}
	defer func() { _ = record.Close() }()
	proxy, err := egress.New(egress.Config{})
	if err != nil {
		return err
	}
	model := httptest.NewServer(r.model())
	defer model.Close()
	defer model.CloseClientConnections()

	return agent.Run(r.ctx, agent.Config{
		Toolbox: client, Journal: record, Sandbox: v1alpha1.SandboxBubblewrap, Network: invoke.Network{Proxy: proxy, SocketDir: dir},
		Gateway: stubGateway{spec: &v1alpha1.AgentRunSpec{
			Prompt: "Read the notes.", Model: v1alpha1.Model{Name: "openai:m", BaseURL: model.URL},
			Limits: v1alpha1.Limits{Turns: 2000, Tokens: 1 << 40},
		}},
	})
}

// stubGateway gives a run its spec once. A turn never waits for the gateway, and these runs ask for no approval.
type stubGateway struct {
	session.Gateway
	spec *v1alpha1.AgentRunSpec
}

func (stubGateway) Start(context.Context, gatewayrpc.Start) error       { return nil }
func (stubGateway) Progress(context.Context, gatewayrpc.Progress) error { return nil }
func (stubGateway) Finish(_ context.Context, end gatewayrpc.Finish) error {
	return errors.New(end.Message)
}

func (g stubGateway) Sync(ctx context.Context, held gatewayrpc.Sync) (gatewayrpc.Assignment, time.Time, error) {
	if held.Revision != "" {
		<-ctx.Done()
	}
	return gatewayrpc.Assignment{Revision: "1", Run: "bench", Spec: g.spec}, time.Now().Add(time.Hour), context.Cause(ctx)
}
