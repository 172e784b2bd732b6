package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent"
	"gatehouse.dev/gatehouse/internal/agent/harness"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	adapters "gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

const (
	callRounds, callsPerRun = 3, 30
	// harnessProgram is the name under which this program is a harness.
	harnessProgram = "bench-harness"
)

// timedCall has its number in its arguments, as a run that repeats a call is stopped.
type timedCall struct{ tool, arguments string }

// harnessCalls compares calls through the MCP endpoint with the built-in loop's. It needs no cluster.
func harnessCalls(ctx context.Context) (rows []row, err error) {
	for _, call := range []timedCall{{"run_command", `{"command":"true %d"}`}, {"read_file", `{"path":"notes","limit":10%d}`}} {
		times := map[bool][]time.Duration{}
		for i := range 2 * callRounds {
			harnessed := i%2 == 0
			took, err := call.run(ctx, harnessed)
			if err != nil {
				return nil, err
			}
			times[harnessed] = append(times[harnessed], took...)
		}
		rows = append(rows, medianRow(call.tool+" through the MCP endpoint / in the loop", times[true], times[false], 1.5))
	}
	return rows, nil
}

// run takes a run to its end, and returns the time of each call.
func (c timedCall) run(ctx context.Context, harnessed bool) (times []time.Duration, err error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer func() { _ = sandbox.RemoveAll(dir) }()
	config := agent.Config{Sandbox: v1alpha1.SandboxBubblewrap, Network: invoke.Network{SocketDir: dir}}
	for _, name := range []string{"tools", "tools-scratch", "harness", "harness-scratch"} {
		err = errors.Join(err, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "tools/notes"), []byte(notes), 0o600)); err != nil {
		return nil, err
	}
	var stop func()
	if config.Toolbox, stop, err = startToolbox(ctx, dir+"/tools", dir+"/tools-scratch", dir+"/tools.sock", toolbox.Options{}); err != nil {
		return nil, err
	}
	defer stop()
	if config.Journal, err = journal.Open(ctx, dir+"/journal", io.Discard); err != nil {
		return nil, err
	}
	defer func() { _ = config.Journal.Close() }()
	if config.Network.Proxy, err = egress.New(egress.Config{}); err != nil {
		return nil, err
	}
	model := httptest.NewServer(c.model(harnessed))
	defer model.Close()
	spec := &v1alpha1.AgentRunSpec{Prompt: "Work.", Model: v1alpha1.Model{Name: "anthropic:m", BaseURL: model.URL}}
	config.Gateway = allowingGateway{stubGateway{spec: spec}}

	if harnessed {
		spec.Harness = &v1alpha1.Harness{Name: harnessProgram}
		config.Harness = harness.Config{EndpointDir: dir, Find: func(string) (adapters.Adapter, bool) { return timingAdapter(&times), true }}
		self, err := os.ReadFile("/proc/self/exe")
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "harness", harnessProgram), self, 0o700)); err != nil {
			return nil, err
		}
		if config.Harness.Toolbox, stop, err = startToolbox(ctx, dir+"/harness", dir+"/harness-scratch", dir+"/harness.sock", toolbox.Options{}); err != nil {
			return nil, err
		}
		defer stop()
	}
	if err := agent.Run(ctx, config); err != nil {
		return nil, err
	}

	var turn time.Time
	for e, err := range config.Journal.All() {
		switch {
		case err != nil || e.IsError:
			return nil, errors.Join(err, errors.New(e.Text))
		case e.Type == journal.Turn:
			turn = e.Time
		case e.Type == journal.Result && !harnessed:
			times = append(times, e.Time.Sub(turn))
		}
	}
	if len(times) != callsPerRun {
		return nil, fmt.Errorf("the run made %d calls of %s, and not %d", len(times), c.tool, callsPerRun)
	}
	return times, nil
}

func (c timedCall) model(harnessed bool) http.HandlerFunc {
	var turns atomic.Int64
	if harnessed {
		c.tool = "gate_" + c.tool
	}
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if !strings.HasSuffix(r.URL.Path, "/messages") { // The loop first asks for the context window.
			http.NotFound(w, r)
			return
		}
		block, delta := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`
		if turn := turns.Add(1); turn <= callsPerRun {
			block = fmt.Sprintf(`{"type":"tool_use","id":"c","name":%q,"input":{}}`, c.tool)
			delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, fmt.Sprintf(c.arguments, turn))
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range []string{
			`"message_start","message":{"type":"message","role":"assistant","content":[]}`,
			`"content_block_start","index":0,"content_block":` + block, `"content_block_delta","index":0,"delta":` + delta, `"content_block_stop","index":0`,
			`"message_delta","delta":{"stop_reason":"end_turn"}`, `"message_stop"`,
		} {
			_, _ = fmt.Fprintf(w, "data: {\"type\":%s}\n\n", event)
		}
	}
}

// allowingGateway gives a run a policy that allows its calls, and lets it succeed.
type allowingGateway struct{ stubGateway }

func (g allowingGateway) Sync(ctx context.Context, held gatewayrpc.Sync) (gatewayrpc.Assignment, time.Time, error) {
	assignment, expires, err := g.stubGateway.Sync(ctx, held)
	assignment.Policies = []json.RawMessage{
		[]byte(`{"apiVersion":"gatehouse.dev/v1alpha1","kind":"ToolPolicy","metadata":{"name":"p"},"spec":{"profile":"coding","gating":{"default":"allow"}}}`),
	}
	return assignment, expires, err
}

func (g allowingGateway) Finish(ctx context.Context, end gatewayrpc.Finish) error {
	if end.Phase == v1alpha1.RunSucceeded {
		return nil
	}
	return g.stubGateway.Finish(ctx, end)
}

// timingAdapter starts beHarness, and collects the times that it prints.
func timingAdapter(times *[]time.Duration) adapters.Adapter {
	return adapters.Adapter{
		Program: "./" + harnessProgram, API: provider.Messages, ToolPrefix: "gate_", CallIDKey: "id",
		Launch: func(s adapters.Settings) adapters.Launch {
			return adapters.Launch{Command: []string{"./" + harnessProgram, s.ModelURL, s.MCPURL}}
		},
		Read: func(line json.RawMessage) adapters.Event {
			if took, err := time.ParseDuration(string(bytes.TrimSpace(line))); err == nil {
				*times = append(*times, took)
			}
			return adapters.Event{Done: len(*times) == callsPerRun}
		},
	}
}

// beHarness runs in the harness's sandbox. It prints the time of each call, from its request to the end of its result.
func beHarness(args []string) error {
	if len(args) != 2 { // It is asked for its version.
		return nil
	}
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	ask := fmt.Sprintf(`{"model":"m","max_tokens":9,"stream":true,"tools":[{"name":"gate_tool","input_schema":{}}],"messages":[{"role":"user","content":%q}]}`, prompt)
	var times strings.Builder
	for {
		reply, err := post(args[0]+"/v1/messages", ask)
		if err != nil || !strings.Contains(reply, "tool_use") {
			fmt.Print(times.String())
			return err
		}
		started := time.Now()
		if _, err := post(args[1], `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{"id":"c"}}}`); err != nil {
			return err
		}
		fmt.Fprintln(&times, time.Since(started))
	}
}

func post(url, body string) (string, error) {
	resp, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	return string(reply), err
}
