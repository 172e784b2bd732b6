package dispatch_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/localtoolbox"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func TestDispatch(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Dispatch")
}

// The specs serve two built-in tools themselves, so that they can hold a call while it runs.
const testPolicy = `spec: {profile: coding, gating: {default: allow, rules: [
  {tools: [search_conversation_history], action: approve}, {tools: [create_directory], action: block}]}}`

func allowed(id string) dispatch.Request {
	return dispatch.Request{ID: id, Tool: tool.ReadTurn, Arguments: fmt.Sprintf(`{"ref":%q}`, id)}
}

func needingApproval(id string) dispatch.Request {
	return dispatch.Request{ID: id, Tool: tool.SearchHistory, Arguments: fmt.Sprintf(`{"query":%q}`, id)}
}

// testRun is a driver with no model, and the policy, the people and the journal around it.
type testRun struct {
	*dispatch.Dispatcher
	ctx       context.Context
	gate      *policy.Gate
	decisions chan v1alpha1.ApprovalPhase

	mu      sync.Mutex
	journal []journal.Entry
	// events has "ask ID", "start ID" and "end ID", in order.
	events []string
	// held has the calls that do not end until their channel is closed.
	held map[string]chan struct{}
}

// newRun starts a run, or resumes one from its journal.
func newRun(earlier ...journal.Entry) *testRun {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	r := &testRun{ctx: ctx, decisions: make(chan v1alpha1.ApprovalPhase, 8), held: map[string]chan struct{}{}, journal: earlier}
	spec, err := yaml.YAMLToJSON([]byte(testPolicy))
	Expect(err).To(Succeed())
	r.gate, err = policy.LoadGate([]json.RawMessage{spec}, false)
	Expect(err).To(Succeed())
	toolbox, stop, err := localtoolbox.Start(ctx, GinkgoT().TempDir())
	Expect(err).To(Succeed())
	DeferCleanup(stop)
	DeferCleanup(cancel)

	r.Dispatcher = dispatch.New(dispatch.Config{Policies: r, Approver: r, Toolbox: toolbox, Record: r.record, Checkpoints: true})
	r.Provide(tool.ReadTurn, func(args tool.Args) (toolboxrpc.Result, error) { return r.serve(args["ref"].(string)) })
	r.Provide(tool.SearchHistory, func(args tool.Args) (toolboxrpc.Result, error) { return r.serve(args["query"].(string)) })
	for _, e := range earlier {
		Expect(r.Replay(e)).To(Succeed())
	}
	Expect(r.Recover()).To(Succeed())
	return r
}

// hold keeps a call running until release is called.
func (r *testRun) hold(id string) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := make(chan struct{})
	r.held[id] = held
	return func() { close(held) }
}

// start makes a call in the background.
func (r *testRun) start(request dispatch.Request) <-chan dispatch.Result {
	done := make(chan dispatch.Result, 1)
	go func() {
		if result, err := r.Call(r.ctx, request); err == nil {
			done <- result
		}
	}()
	return done
}

func (r *testRun) serve(id string) (toolboxrpc.Result, error) {
	r.note("start " + id)
	r.mu.Lock()
	held := r.held[id]
	r.mu.Unlock()
	if held != nil {
		select {
		case <-held:
		case <-r.ctx.Done():
		}
	}
	r.note("end " + id)
	return toolboxrpc.Result{Text: "done " + id}, nil
}

func (r *testRun) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *testRun) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func (r *testRun) record(e journal.Entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journal = append(r.journal, e)
	return nil
}

func (r *testRun) entries() []journal.Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.journal)
}

func (r *testRun) Await(context.Context) (dispatch.Policy, error) {
	return dispatch.Policy{Gate: r.gate, Digest: "1"}, nil
}

func (r *testRun) Confirmed(context.Context) *policy.Gate { return r.gate }

func (r *testRun) InForce() (*policy.Gate, bool) { return r.gate, false }

func answer(phase v1alpha1.ApprovalPhase) (gatewayrpc.Answer, error) {
	return gatewayrpc.Answer{Name: "approval", UID: "uid", Phase: phase}, nil
}

func (r *testRun) Ask(_ context.Context, ask gatewayrpc.Ask) (gatewayrpc.Answer, error) {
	r.note("ask " + ask.CallID)
	return answer(v1alpha1.ApprovalPending)
}

func (r *testRun) Poll(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return answer(v1alpha1.ApprovalPending)
}

func (r *testRun) Wait(ctx context.Context, _ gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	select {
	case phase := <-r.decisions:
		return answer(phase)
	case <-ctx.Done():
		return gatewayrpc.Answer{}, ctx.Err()
	}
}

func (r *testRun) Claim(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return answer(v1alpha1.ApprovalApproved)
}
