//go:build linux

package agent_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/agent"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestAgent(t *testing.T) {
	sandboxtest.DropRoot(t)
	backend.ImageCAFiles = nil // Git would parse all public authorities for each connection, and no test needs one.
	slog.SetDefault(slog.New(slog.NewTextHandler(GinkgoWriter, nil)))
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultConsistentlyDuration(300 * time.Millisecond)
	RunSpecs(t, "Agent")
}

const (
	rightKey = "sk-right-0123456789abcdef"

	usualPolicy = `{profile: coding, approvals: {timeout: 5m}, gating: {default: allow, rules: [
  {tools: [read_file, write_file], action: block, inside: [secrets], message: Keep out.},
  {tools: [write_file], action: approve, outside: [out]}]}}`
)

type (
	tree = sandboxtest.Tree
	args = map[string]any
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

func write(path string) script.Call {
	return script.Call{Tool: "write_file", Args: args{"path": path, "content": "x"}}
}

func bash(command string) script.Call {
	return script.Call{Tool: "run_command", Args: args{"command": command}}
}

// awaitGo is a command that ends once out/go exists.
const awaitGo = "until [ -e out/go ]; do sleep 0.02; done"

func calls(made ...script.Call) script.Turn { return script.Turn{Calls: made} }

var done = script.Turn{Say: "Done."}

// run is an agent with a real toolbox and a scripted model. Its settings may be changed before start.
type run struct {
	spec                 v1alpha1.AgentRunSpec
	outageTimeout, drain time.Duration
	// stopGrace and snapshotAfter have the agent's defaults unless they are set.
	stopGrace, snapshotAfter time.Duration
	key                      atomic.Value
	// secrets maps NAME/KEY to a string.
	secrets sync.Map
	gateway *gateway
	// defaultStore is used if the gateway's state says so.
	defaultStore outputs.Object
	// traceTo is the receiver of spans, if there is one.
	traceTo      string
	traceContent bool

	dir         string
	model       *script.Server
	toolbox     *toolboxrpc.Client
	journal     *journal.Journal
	journalFile string
	scratch     string
	// relay, if set, returns a socket that leads to the toolbox's.
	relay       func(socket string) string
	log         io.Writer
	killToolbox func()
	terminate   func()
	returned    chan error

	// earlier is set for a follow-up.
	earlier *endedRun

	// harness is set for a run that has one.
	harness *harnessContainer

	// git and authorities are set for a run that has a repository.
	git         *toolboxrpc.Client
	authorities string
}

func newRun(files tree, turns ...script.Turn) *run {
	GinkgoHelper()
	r := &run{outageTimeout: time.Hour, gateway: newGateway(), dir: files.Create(), model: script.NewServer(rightKey), log: GinkgoWriter}
	r.key.Store(rightKey)
	r.gateway.state.policies = policyOf(usualPolicy)
	Expect(r.model.Put("m", script.Script{Turns: turns})).To(Succeed())
	server := httptest.NewServer(r.model)
	DeferCleanup(server.Close)
	r.spec = v1alpha1.AgentRunSpec{Prompt: "Do the work.", Model: v1alpha1.Model{
		Name: "openai:m", BaseURL: server.URL, APIKeySecretRef: &v1alpha1.SecretKeyReference{Name: "llm", Key: "apiKey"},
	}}
	r.startToolbox()
	return r
}

func (r *run) startToolbox() {
	r.scratch = cmp.Or(r.scratch, tree{}.Create())
	socket := tree{}.Create() + "/socket"
	server := must(toolbox.NewServer(r.dir, r.scratch, toolbox.Options{}))
	listener := must(net.Listen("unix", socket))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()
	DeferCleanup(func() {
		cancel()
		Expect(<-served).To(Succeed())
		Expect(server.Close()).To(Succeed())
	})
	if r.relay != nil {
		socket = r.relay(socket)
	}
	r.toolbox, r.killToolbox = must(toolboxrpc.Connect(ctx, socket)), cancel
	DeferCleanup(r.toolbox.Close)
}

func (r *run) start() *run {
	r.gateway.state.spec = r.spec
	r.journalFile = cmp.Or(r.journalFile, tree{}.Create()+"/journal")
	record := must(journal.Open(context.Background(), r.journalFile, r.log))
	r.journal = record
	DeferCleanup(func() { _ = record.Close() }) // a test may have closed it
	sockets, harness := tree{}.Create(), r.harness.start()
	ctx, cancel := context.WithCancel(context.Background())
	returned := make(chan error, 1)
	r.terminate, r.returned = cancel, returned
	go func() {
		defer close(returned)
		tracer := tracing.New(r.traceTo, r.traceContent)
		err := agent.Run(ctx, agent.Config{
			Gateway: r.gateway, Toolbox: r.toolbox, Git: r.git, Authorities: r.authorities, Earlier: r.earlier, TempDir: sockets,
			Journal: r.journal, OutageTimeout: r.outageTimeout, Drain: r.drain, Tracer: tracer,
			StopGrace: r.stopGrace, SnapshotAfter: r.snapshotAfter, DefaultStore: r.defaultStore, Harness: harness,
			Sandbox: v1alpha1.SandboxBubblewrap, Network: invoke.Network{Proxy: must(egress.New(egress.Config{})), SocketDir: sockets, Secret: r.secret},
		})
		tracer.Close()
		returned <- err
	}()
	DeferCleanup(func() {
		cancel()
		Eventually(returned).Should(BeClosed())
	})
	return r
}

// secret serves the Secret llm from r.key, and others from r.secrets.
func (r *run) secret(ref v1alpha1.SecretKeyReference) (string, error) {
	if ref.Name == "llm" {
		return r.key.Load().(string), nil
	}
	if value, exists := r.secrets.Load(ref.Name + "/" + ref.Key); exists {
		return value.(string), nil
	}
	return "", fs.ErrNotExist
}

// assign changes the assignment, and returns once the agent has taken it in.
func (r *run) assign(change func(*gatewayState)) {
	GinkgoHelper()
	r.gateway.update(func(s *gatewayState) { change(s); s.revision++ })
	Eventually(func() bool { s := r.gateway.seen(); return s.held == s.revision || len(s.finishes) > 0 }).Should(BeTrue())
}

// refuse makes a route fail for good, or with a status of 0 work again.
func (r *run) refuse(route string, status int) {
	r.gateway.update(func(s *gatewayState) {
		if delete(s.refuse, route); status != 0 {
			s.refuse[route] = gatewayrpc.Errorf(status, "the gateway's cause")
		}
	})
}

func (r *run) asks() []gatewayrpc.Ask { return r.gateway.seen().asks }

// asked waits for an Approval, which must be the latest.
func (r *run) asked(number int) gatewayrpc.Ask {
	GinkgoHelper()
	Eventually(r.asks).Should(HaveLen(number))
	return r.asks()[number-1]
}

func (r *run) decide(number int, phase v1alpha1.ApprovalPhase, comment string) {
	GinkgoHelper()
	r.asked(number)
	r.gateway.update(func(s *gatewayState) {
		s.answers[number] = gatewayrpc.Answer{Name: approvalName(number), Phase: phase, DecidedBy: "alice", Comment: comment}
	})
}

func (r *run) approve(number int) { GinkgoHelper(); r.decide(number, v1alpha1.ApprovalApproved, "") }

func (r *run) reports() []gatewayrpc.Progress { return r.gateway.seen().reports }

// ends waits for the run's one report of its end.
func (r *run) ends(phase v1alpha1.RunPhase, reason string) gatewayrpc.Finish {
	GinkgoHelper()
	Eventually(r.returned).Should(Receive(Succeed()))
	finishes := r.gateway.seen().finishes
	Expect(finishes).To(HaveLen(1))
	Expect([]any{finishes[0].Phase, finishes[0].Reason}).To(HaveExactElements(phase, reason), finishes[0].Message)
	return finishes[0]
}

// succeeds waits for that, and checks that each call had exactly one result before the next turn.
func (r *run) succeeds() gatewayrpc.Finish {
	GinkgoHelper()
	finish := r.ends(v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted)
	var made, answered []string
	for _, e := range r.entries(journal.Turn, journal.Result) {
		if e.Type == journal.Result {
			answered = append(answered, e.Call)
			continue
		}
		Expect(answered).To(ConsistOf(made))
		for _, call := range e.Calls {
			made = append(made, call.ID)
		}
	}
	return finish
}

func (r *run) entries(types ...journal.Type) []journal.Entry {
	GinkgoHelper()
	return slices.DeleteFunc(must(r.journal.Entries()), func(e journal.Entry) bool { return !slices.Contains(types, e.Type) })
}

func (r *run) intents() []journal.Entry { return r.entries(journal.Intent) }

func (r *run) requests() []script.Request { return r.model.Requests("m") }

// results returns the tool results that the model was last sent.
func (r *run) results() (texts []string) {
	requests := r.requests()
	for _, m := range requests[len(requests)-1].Messages {
		if m.Role == script.RoleTool {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func (r *run) files() tree { return sandboxtest.Read(r.dir) }

// stored returns the regular files and the journal of a report's archive.
func stored(finish gatewayrpc.Finish) (tree, []journal.Entry) {
	GinkgoHelper()
	files := tree{}
	return files, must(archive.Read(bytes.NewReader(finish.Archive), func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = string(must(io.ReadAll(content)))
		}
		return nil
	}))
}
