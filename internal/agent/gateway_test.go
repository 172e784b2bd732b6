//go:build linux

package agent_test

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/otlp"
	"gatehouse.dev/gatehouse/internal/resource/pullrequest"
)

// gateway is an agent.Gateway in memory, with the test in place of the cluster and its people.
type gateway struct {
	mu sync.Mutex
	// changed is closed, and replaced, on each change of the state.
	changed chan struct{}
	state   gatewayState
}

type gatewayState struct {
	uid                  types.UID
	spec                 v1alpha1.AgentRunSpec
	policies             []json.RawMessage
	candidates           []json.RawMessage
	hold                 string
	versions             []journal.PolicyVersion
	creator, cancelledBy string
	// lease is how long an answer to Sync may be acted on.
	lease time.Duration
	// revision counts the changes to the fields above, and held is the one that the agent has.
	revision, held int
	// pollOver makes the next Sync return, though the revision is the same.
	pollOver bool

	// refuse holds the errors that routes answer with. RouteFinish fails only with an archive.
	refuse  map[string]error
	answers map[int]gatewayrpc.Answer

	starts []gatewayrpc.Start
	asks   []gatewayrpc.Ask
	claims []int
	// claimants holds who has claimed each approval.
	claimants    map[int]string
	journalBytes int64
	defaultStore bool
	modelErrors  v1alpha1.ModelErrors
	reports      []gatewayrpc.Progress
	snapshots    []gatewayrpc.Snapshot
	announced    []v1alpha1.Checksum
	finishes     []gatewayrpc.Finish
	// relayTo, if set, is the receiver that the gateway sends spans to.
	relayTo   string
	spansLost []gatewayrpc.SpansLost
}

func newGateway() *gateway {
	return &gateway{changed: make(chan struct{}), state: gatewayState{
		uid: "12345678-uid", lease: time.Hour, revision: 1, refuse: map[string]error{}, answers: map[int]gatewayrpc.Answer{}, claimants: map[int]string{},
	}}
}

func policyOf(spec string) []json.RawMessage {
	GinkgoHelper()
	raw, err := yaml.YAMLToJSON([]byte("metadata: {name: p}\nspec: " + spec))
	Expect(err).To(Succeed())
	return []json.RawMessage{raw}
}

func (g *gateway) update(change func(*gatewayState)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.state)
	close(g.changed)
	g.changed = make(chan struct{})
}

// seen returns a copy of the state, whose maps must not be read.
func (g *gateway) seen() gatewayState {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state
}

// await returns once ready, which may use the state, holds.
func (g *gateway) await(ctx context.Context, ready func(*gatewayState) bool) error {
	for {
		g.mu.Lock()
		done, changed := ready(&g.state), g.changed
		g.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (g *gateway) Start(_ context.Context, start gatewayrpc.Start) (err error) {
	g.update(func(s *gatewayState) { s.starts, err = append(s.starts, start), s.refuse[gatewayrpc.RouteStart] })
	return err
}

func (g *gateway) Sync(ctx context.Context, sync gatewayrpc.Sync) (a gatewayrpc.Assignment, leaseEnd time.Time, err error) {
	held, _ := strconv.Atoi(sync.Revision)
	g.update(func(s *gatewayState) { s.held = held })
	ended := g.await(ctx, func(s *gatewayState) bool {
		a = gatewayrpc.Assignment{Revision: strconv.Itoa(s.revision), Run: "run", Namespace: "team", UID: s.uid, Spec: s.spec.DeepCopy(), Policies: s.policies, Hold: s.hold, JournalBytes: s.journalBytes, ModelErrors: s.modelErrors}
		a.PolicyVersions, a.Creator, a.CancelledBy = s.versions, s.creator, s.cancelledBy
		a.PullRequestBranch = pullrequest.Branch(&v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: a.Run, Namespace: a.Namespace}, Spec: s.spec})
		a.DefaultStore, a.Candidates, a.RelaySpans = s.defaultStore, s.candidates, s.relayTo != ""
		if len(s.snapshots) > 0 {
			a.Snapshot = &v1alpha1.Snapshot{Steps: s.snapshots[len(s.snapshots)-1].Steps}
		}
		leaseEnd, err = time.Now().Add(s.lease), s.refuse[gatewayrpc.RouteSync]
		if s.pollOver && s.revision == held {
			a, s.pollOver = gatewayrpc.Assignment{Revision: a.Revision}, false
			return true
		}
		return s.revision != held || err != nil
	})
	if ended != nil {
		err = ended
	}
	return a, leaseEnd, err
}

func (g *gateway) Progress(_ context.Context, progress gatewayrpc.Progress) error {
	g.update(func(s *gatewayState) {
		s.reports, s.journalBytes = append(s.reports, progress), max(s.journalBytes, progress.JournalBytes)
	})
	return nil
}

func approvalName(number int) string { return "run-" + strconv.Itoa(number) }

func (g *gateway) Ask(_ context.Context, ask gatewayrpc.Ask) (answer gatewayrpc.Answer, err error) {
	g.update(func(s *gatewayState) { s.asks, err = append(s.asks, ask), s.refuse[gatewayrpc.RouteAsk] })
	return gatewayrpc.Answer{Name: approvalName(ask.Number), UID: types.UID(ask.Nonce), Phase: v1alpha1.ApprovalPending}, err
}

func (g *gateway) Await(ctx context.Context, ref gatewayrpc.ApprovalRef) (answer gatewayrpc.Answer, err error) {
	poll, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	err = g.await(poll, func(s *gatewayState) (decided bool) {
		if !slices.ContainsFunc(s.asks, func(ask gatewayrpc.Ask) bool { return ask.Nonce == ref.Nonce }) {
			answer = gatewayrpc.Answer{Phase: gatewayrpc.ApprovalDeleted}
			return true
		}
		answer, decided = s.answers[ref.Number]
		return decided
	})
	if err != nil && ctx.Err() == nil {
		return gatewayrpc.Answer{Name: approvalName(ref.Number), Phase: v1alpha1.ApprovalPending}, nil
	}
	return answer, err
}

func (g *gateway) Claim(_ context.Context, ref gatewayrpc.ApprovalRef) (answer gatewayrpc.Answer, err error) {
	g.update(func(s *gatewayState) {
		answer, err = s.answers[ref.Number], s.refuse[gatewayrpc.RouteClaim]
		if claimant, claimed := s.claimants[ref.Number]; claimed && (claimant == "" || claimant != ref.Claimant) {
			err = gatewayrpc.Errorf(gatewayrpc.StatusRefused, "it has been used already")
		} else if err == nil {
			s.claims, s.claimants[ref.Number] = append(s.claims, ref.Number), ref.Claimant
		}
	})
	return answer, err
}

func (g *gateway) Snapshot(_ context.Context, snapshot gatewayrpc.Snapshot) (err error) {
	g.update(func(s *gatewayState) {
		if err = s.refuse[gatewayrpc.RouteSnapshot]; err == nil {
			s.snapshots = append(s.snapshots, snapshot)
		}
	})
	return err
}

func (g *gateway) Replace(_ context.Context, next v1alpha1.Checksum) error {
	g.update(func(s *gatewayState) { s.announced = append(s.announced, next) })
	return nil
}

func (g *gateway) Finish(_ context.Context, finish gatewayrpc.Finish) (err error) {
	g.update(func(s *gatewayState) {
		if err = s.refuse[gatewayrpc.RouteFinish]; err == nil || finish.Archive == nil {
			s.finishes, err = append(s.finishes, finish), nil
		}
	})
	return err
}

func (g *gateway) RelaySpans(ctx context.Context, spans []byte) gatewayrpc.SpansResult {
	return otlp.Receiver{Endpoint: g.seen().relayTo}.Export(ctx, spans, nil)
}

func (g *gateway) ReportSpansLost(_ context.Context, lost gatewayrpc.SpansLost) error {
	g.update(func(s *gatewayState) { s.spansLost = append(s.spansLost, lost) })
	return nil
}
