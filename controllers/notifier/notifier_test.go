package notifier

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// These tests run on synctest's clock, which Ginkgo's specs cannot use.

// webhook is a receiver in memory.
type webhook struct {
	mu sync.Mutex
	// down refuses all requests, and busy answers those of the first instant with a Retry-After of 30 seconds.
	down, busy bool
	// arrivals are the times of all requests, and told lists the test's objects that the accepted ones name.
	arrivals []time.Time
	told     []string
}

var objectName = regexp.MustCompile(`the-[a-z0-9-]+`)

func (w *webhook) RoundTrip(request *http.Request) (*http.Response, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.arrivals = append(w.arrivals, time.Now())
	response := httptest.NewRecorder()
	body, err := io.ReadAll(request.Body)
	switch {
	case w.down:
		response.WriteHeader(http.StatusBadGateway)
	case w.busy && time.Now().Equal(w.arrivals[0]):
		response.Header().Set("Retry-After", "30")
		response.WriteHeader(http.StatusTooManyRequests)
	default:
		w.told = append(w.told, slices.Compact(objectName.FindAllString(string(body), -1))...)
	}
	return response.Result(), err
}

// world is a cluster in memory, whose manager starts and stops.
type world struct {
	*WithT
	t       *testing.T
	cluster client.Client
	// stop stops the manager, and observe tells its controllers of an object.
	stop    func()
	observe func(client.Object)
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w, scheme := &world{WithT: NewWithT(t), t: t, stop: func() {}, observe: func(client.Object) {}}, runtime.NewScheme()
		w.Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
		w.Expect(coordinationv1.AddToScheme(scheme)).To(Succeed())
		w.cluster = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1alpha1.Approval{}, &v1alpha1.AgentRun{}, &v1alpha1.AgentBatch{}).Build()
		defer func() { w.stop() }()
		test(w)
	})
}

func (w *world) receiver(name string, format notify.Format, route notify.Route) (notify.Receiver, *webhook) {
	dir, hook := w.t.TempDir(), &webhook{}
	w.Expect(os.WriteFile(filepath.Join(dir, "url"), []byte("https://127.0.0.1/hook"), 0o600)).To(Succeed())
	w.Expect(os.WriteFile(filepath.Join(dir, "signingKey"), []byte(strings.Repeat("a", 32)), 0o600)).To(Succeed())
	return notify.Receiver{Name: name, Route: route, Webhook: notify.Webhook{Dir: dir, Format: format, Transport: hook}}, hook
}

// restart replaces the manager, and lets the new one work for five minutes. It reconciles as a controller does.
func (w *world) restart(receivers ...notify.Receiver) {
	w.stop()
	ctx, cancel := context.WithCancel(logr.NewContext(w.t.Context(), logr.Discard()))
	var running sync.WaitGroup
	w.stop = func() { cancel(); running.Wait(); w.observe = func(client.Object) {}; time.Sleep(time.Second) }
	all := &Notifiers{Client: w.cluster, APIReader: w.cluster, Events: &events.FakeRecorder{}, Receivers: receivers, Lease: client.ObjectKey{Namespace: "system", Name: "routes"}}
	notifiers, err := all.build(ctx)
	w.Expect(err).To(Succeed())
	slots := map[*notifier]chan struct{}{}
	for _, n := range notifiers {
		slots[n] = make(chan struct{}, workers)
	}
	reconcile := func(n *notifier, k key) {
		for wait := time.Millisecond; wait > 0; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			slots[n] <- struct{}{}
			result, err := n.Reconcile(ctx, k)
			<-slots[n]
			if wait = result.RequeueAfter; err != nil {
				wait = time.Second
			}
		}
	}
	w.observe = func(object client.Object) {
		for _, n := range notifiers {
			if k, added := n.observe(ctx, object); added {
				running.Go(func() { reconcile(n, k) })
			}
		}
	}
	for _, list := range []client.ObjectList{&v1alpha1.ApprovalList{}, &v1alpha1.AgentRunList{}, &v1alpha1.AgentBatchList{}} {
		w.Expect(w.cluster.List(ctx, list)).To(Succeed())
		w.Expect(meta.EachListItem(list, func(o runtime.Object) error { w.observe(o.(client.Object)); return nil })).To(Succeed())
	}
	w.wait()
}

func (w *world) wait() {
	time.Sleep(longestWait + time.Second)
	synctest.Wait()
}

// add creates objects with their status.
func (w *world) add(objects ...client.Object) {
	for _, object := range objects {
		created := object.DeepCopyObject().(client.Object)
		w.Expect(w.cluster.Create(w.t.Context(), created)).To(Succeed())
		object.SetResourceVersion(created.GetResourceVersion())
		w.Expect(w.cluster.Status().Update(w.t.Context(), object)).To(Succeed())
		w.observe(object)
	}
}

func named(name string, labels ...string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID("uid-" + strings.TrimPrefix(name, "the-"))}
	for pair := range slices.Chunk(labels, 2) {
		metav1.SetMetaDataLabel(&m, pair[0], pair[1])
	}
	return m
}

func question(name string, lifetime time.Duration) *v1alpha1.Approval {
	a := &v1alpha1.Approval{ObjectMeta: named(name)}
	a.Spec.Request = v1alpha1.ApprovalRequest{Run: "asker", RunUID: "uid-asker", ExpiresAt: metav1.NewTime(time.Now().Add(lifetime))}
	return a
}

func decided(a *v1alpha1.Approval) *v1alpha1.Approval {
	a.Spec.Decision = v1alpha1.DecisionReject
	a.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionDecided, Status: metav1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	return a
}

func failedRun(name string, labels ...string) *v1alpha1.AgentRun {
	return &v1alpha1.AgentRun{ObjectMeta: named(name, labels...), Status: v1alpha1.AgentRunStatus{Phase: v1alpha1.RunFailed, CompletionTime: new(metav1.Now())}}
}

func failedBatch(name string) *v1alpha1.AgentBatch {
	return &v1alpha1.AgentBatch{ObjectMeta: named(name), Status: v1alpha1.AgentBatchStatus{Phase: v1alpha1.RunFailed, CompletionTime: new(metav1.Now())}}
}

var everything = notify.Route{Events: []notify.Event{notify.ApprovalPending, notify.ApprovalDecided, notify.ApprovalExpired, notify.RunFailed, notify.BatchFailed}}

// askMany expects each of many Approvals that expire in 90 seconds to be told of once.
func (w *world) askMany(format notify.Format, count int) (arrivals []time.Time) {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint("the-call-", i))
		w.add(question(names[i], 90*time.Second))
	}
	r, hook := w.receiver("", format, notify.Route{})
	hook.busy = true
	w.restart(notify.Unnamed(r.Webhook))

	w.Expect(slices.Sorted(slices.Values(hook.told))).To(Equal(slices.Sorted(slices.Values(names))))
	var stored v1alpha1.ApprovalList
	w.Expect(w.cluster.List(w.t.Context(), &stored)).To(Succeed())
	w.Expect(stored.Items).To(HaveEach(HaveField("Status.NotifiedAt", Not(BeNil()))))
	// Each sender may have a request under way when the first is refused. Slack has only one sender at a time.
	refused := slices.IndexFunc(hook.arrivals, func(t time.Time) bool { return t.After(hook.arrivals[0]) })
	w.Expect(refused).To(BeNumerically("<=", map[notify.Format]int{notify.JSON: workers, notify.Slack: 1}[format]))
	w.Expect(hook.arrivals[refused].Sub(hook.arrivals[0])).To(BeNumerically(">=", 30*time.Second), "Retry-After holds back all senders")
	return hook.arrivals[refused-1:]
}

func (w *world) expectSlackPace(arrivals []time.Time) {
	for i := range arrivals[1:] {
		w.Expect(arrivals[i+1].Sub(arrivals[i])).To(BeNumerically(">=", time.Second))
	}
}

func TestSlackIsToldOfAWholeBatchAtOneMessageASecond(t *testing.T) {
	inWorld(t, func(w *world) { w.expectSlackPace(w.askMany(notify.Slack, 205)) })
}

func TestSlackGetsAMessageForEachOfAFewApprovals(t *testing.T) {
	inWorld(t, func(w *world) { w.Expect(w.askMany(notify.Slack, notify.MaxDigest)).To(HaveLen(1 + notify.MaxDigest)) })
}

func TestAJSONReceiverGetsEachApprovalAtOnceAfterAHold(t *testing.T) {
	inWorld(t, func(w *world) {
		arrivals := w.askMany(notify.JSON, 50)
		w.Expect(arrivals).To(HaveLen(1 + 50))
		w.Expect(arrivals[1:]).To(HaveEach(arrivals[1]))
	})
}

func TestReceiversWithOneSecretShareSlacksPaceAndDigestEachEvent(t *testing.T) {
	inWorld(t, func(w *world) {
		failures, hook := w.receiver("failures", notify.Slack, notify.Route{Events: []notify.Event{notify.RunFailed}})
		decisions := notify.Receiver{Name: "decisions", Route: notify.Route{Events: []notify.Event{notify.ApprovalDecided}}, Webhook: failures.Webhook}
		w.restart(failures, decisions)
		for i := range 41 {
			w.add(failedRun(fmt.Sprint("the-run-", i)), decided(question(fmt.Sprint("the-call-", i), time.Hour)))
		}
		w.wait()
		w.restart(failures, decisions)
		w.Expect(hook.told).To(HaveLen(82))
		w.Expect(hook.arrivals).To(HaveLen(6))
		w.expectSlackPace(hook.arrivals)
	})
}

func TestTheUnnamedReceiverGetsOnlyQuestionsAndNeedsNoLease(t *testing.T) {
	inWorld(t, func(w *world) {
		r, hook := w.receiver("", notify.JSON, notify.Route{})
		w.restart(notify.Unnamed(r.Webhook))
		w.add(question("the-question", time.Hour), decided(question("the-answer", time.Hour)), failedRun("the-run"), failedBatch("the-batch"))
		w.wait()
		w.Expect(hook.told).To(ConsistOf("the-question"))
		var leases coordinationv1.LeaseList
		w.Expect(w.cluster.List(t.Context(), &leases)).To(Succeed())
		w.Expect(leases.Items).To(BeEmpty())
	})
}

func TestMessagesAreRoutedByNamespaceAndByTheLabelsOfRunBatchAndSchedule(t *testing.T) {
	inWorld(t, func(w *world) {
		web, webHook := w.receiver("web", notify.JSON, notify.Route{Events: everything.Events, Selector: "team=web"})
		rest, restHook := w.receiver("rest", notify.JSON, notify.Route{Events: everything.Events, Selector: "team!=web", Namespaces: []string{"team"}})
		w.restart(web, rest)

		ownedBy := func(owner client.Object, kind string) []metav1.OwnerReference {
			return []metav1.OwnerReference{*metav1.NewControllerRef(owner, v1alpha1.GroupVersion.WithKind(kind))}
		}
		schedule := &v1alpha1.AgentSchedule{ObjectMeta: named("nightly", "team", "web")}
		w.Expect(w.cluster.Create(t.Context(), schedule)).To(Succeed())
		batch, asker, overriding := failedBatch("the-batch"), &v1alpha1.AgentRun{ObjectMeta: named("asker")}, failedRun("the-override", "team", "db")
		batch.OwnerReferences, overriding.OwnerReferences = ownedBy(schedule, v1alpha1.AgentScheduleKind), ownedBy(schedule, v1alpha1.AgentScheduleKind)
		asker.OwnerReferences = ownedBy(batch, v1alpha1.AgentBatchKind)
		templated, elsewhere := failedBatch("the-template"), failedRun("the-elsewhere")
		templated.Spec.Template.Metadata.Labels, elsewhere.Namespace = map[string]string{"team": "web"}, "other"
		// The run of these two is gone, and only the first was asked of a receiver.
		asked, orphan := decided(question("the-asked", time.Hour)), decided(question("the-orphan", time.Hour))
		asked.Spec.Request.RunUID, orphan.Spec.Request.RunUID = "gone", "gone"
		asked.Status.Notified = map[string]metav1.Time{"web/approval.pending": metav1.Now()}

		w.add(batch, asker, question("the-question", time.Hour), overriding, templated, elsewhere, asked, orphan)
		w.wait()
		w.Expect(webHook.told).To(ConsistOf("the-batch", "the-question", "the-template", "the-asked"))
		w.Expect(restHook.told).To(ConsistOf("the-override"))
	})
}

func TestAFailedBatchIsOneMessage(t *testing.T) {
	inWorld(t, func(w *world) {
		r, hook := w.receiver("all", notify.JSON, everything)
		w.restart(r)
		labels := []string{v1alpha1.BatchLabel, "the-batch", v1alpha1.ItemLabel, "7", v1alpha1.TryLabel, "1"}
		w.add(failedRun("the-batch-abcde-7-1", labels...), failedRun("the-copy", labels...), failedBatch("the-batch"))
		w.wait()
		w.Expect(hook.told).To(ConsistOf("the-batch", "the-copy"))
	})
}

func TestAReceiverThatIsDownAffectsNoOtherAndCatchesUp(t *testing.T) {
	inWorld(t, func(w *world) {
		up, upHook := w.receiver("up", notify.JSON, everything)
		down, downHook := w.receiver("down", notify.JSON, everything)
		downHook.down = true
		w.restart(up, down)
		w.add(failedRun("the-run"), question("the-question", time.Hour), question("the-brief", time.Minute))
		w.wait()
		w.restart(up, down)
		deleted := failedRun("the-deleted")
		w.add(deleted)
		w.Expect(w.cluster.Delete(t.Context(), deleted)).To(Succeed())
		w.wait()

		downHook.mu.Lock()
		downHook.down = false
		downHook.mu.Unlock()
		w.wait()
		w.Expect(upHook.told).To(ConsistOf("the-run", "the-question", "the-brief", "the-deleted"))
		w.Expect(downHook.told).To(ConsistOf("the-run", "the-question", "the-deleted"))
	})
}

func TestANewManagerSendsWhatIsDueAndNoOldNews(t *testing.T) {
	inWorld(t, func(w *world) {
		w.add(failedRun("the-old-run"), decided(question("the-old-answer", time.Hour)), question("the-question", time.Hour))
		w.wait()
		r, hook := w.receiver("sre", notify.JSON, notify.Route{Events: everything.Events, Selector: "team!=db"})
		w.add(&v1alpha1.AgentRun{ObjectMeta: named("asker")})
		w.restart(r)
		w.Expect(hook.told).To(ConsistOf("the-question"))

		w.stop()
		w.add(failedRun("the-due"), failedRun("the-unrouted", "team", "db"))
		w.wait()
		r.Selector = ""
		w.restart(r)
		w.Expect(hook.told).To(ConsistOf("the-question", "the-due"))

		w.stop()
		w.add(failedRun("the-stale"))
		time.Sleep(maxAge)
		w.restart(r)
		w.Expect(hook.told).To(HaveLen(2))
	})
}
