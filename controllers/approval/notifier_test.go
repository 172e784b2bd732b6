package approval

import (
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// These tests run on synctest's clock, which Ginkgo's specs cannot use.

// receiver is a webhook in memory. It answers its first request with a Retry-After of 30 seconds.
type receiver struct {
	mu sync.Mutex
	// arrivals are the times of all requests, and told counts the accepted messages that name each Approval.
	arrivals []time.Time
	told     map[string]int
}

var approvalName = regexp.MustCompile(`call-\d+`)

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.arrivals = append(r.arrivals, time.Now())
	w := httptest.NewRecorder()
	body, err := io.ReadAll(request.Body)
	if len(r.arrivals) == 1 {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusTooManyRequests)
	} else {
		for _, name := range slices.Compact(approvalName.FindAllString(string(body), -1)) {
			r.told[name]++
		}
	}
	return w.Result(), err
}

// notifyAll reconciles Approvals that expire in 90 seconds, as the controller does, and expects each to be told of once.
func notifyAll(t *testing.T, format notify.Format, count int) (arrivals []time.Time) {
	g, scheme, dir := NewWithT(t), runtime.NewScheme(), t.TempDir()
	g.Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "url"), []byte("https://127.0.0.1/hook"), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "signingKey"), []byte(strings.Repeat("a", 32)), 0o600)).To(Succeed())
	var approvals []client.Object
	for i := range count {
		a := &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: fmt.Sprint("call-", i), UID: types.UID(fmt.Sprint(i))}}
		a.Spec.Request.ExpiresAt, a.Status.Phase = metav1.NewTime(time.Now().Add(90*time.Second)), v1alpha1.ApprovalPending
		approvals = append(approvals, a)
	}
	cluster := fake.NewClientBuilder().WithScheme(scheme).WithObjects(approvals...).WithStatusSubresource(&v1alpha1.Approval{}).Build()
	r := &receiver{told: map[string]int{}}
	n := &Notifier{Client: cluster, Events: &events.FakeRecorder{}, Webhook: notify.Webhook{Dir: dir, Format: format, Transport: r}}
	n.init()

	var all sync.WaitGroup
	workers := make(chan struct{}, notifierWorkers)
	for i, a := range approvals {
		all.Go(func() {
			for wait := time.Duration(i+1) * time.Millisecond; wait > 0; {
				time.Sleep(wait)
				workers <- struct{}{}
				result, err := n.Reconcile(logr.NewContext(t.Context(), logr.Discard()), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(a)})
				<-workers
				g.Expect(err).To(Succeed())
				wait = result.RequeueAfter
			}
		})
	}
	all.Wait()

	g.Expect(r.told).To(And(HaveLen(count), HaveEach(1)))
	var stored v1alpha1.ApprovalList
	g.Expect(cluster.List(t.Context(), &stored)).To(Succeed())
	g.Expect(stored.Items).To(HaveEach(HaveField("Status.NotifiedAt", Not(BeNil()))))
	g.Expect(r.arrivals[1].Sub(r.arrivals[0])).To(BeNumerically(">=", 30*time.Second), "Retry-After holds back all senders")
	return r.arrivals
}

func TestSlackIsToldOfAWholeBatchAtOneMessageASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		arrivals := notifyAll(t, notify.Slack, 205)
		for i := range arrivals[1:] {
			NewWithT(t).Expect(arrivals[i+1].Sub(arrivals[i])).To(BeNumerically(">=", time.Second))
		}
	})
}

func TestSlackGetsAMessageForEachOfAFewApprovals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		NewWithT(t).Expect(notifyAll(t, notify.Slack, notify.MaxDigest)).To(HaveLen(1 + notify.MaxDigest))
	})
}

func TestAJSONReceiverGetsEachApprovalAtOnceAfterAHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, arrivals := NewWithT(t), notifyAll(t, notify.JSON, 50)
		g.Expect(arrivals).To(HaveLen(1 + 50))
		g.Expect(arrivals[1:]).To(HaveEach(arrivals[1]))
	})
}
