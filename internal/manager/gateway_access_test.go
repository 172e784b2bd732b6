package manager_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var routes = []string{
	gatewayrpc.RouteStart, gatewayrpc.RouteSync, gatewayrpc.RouteProgress,
	gatewayrpc.RouteAsk, gatewayrpc.RouteAwait, gatewayrpc.RouteClaim, gatewayrpc.RouteFinish,
	gatewayrpc.RouteEarlier, gatewayrpc.RouteEarlierArchive,
}

func expectOnEveryRoute(w wire, failure types.GomegaMatcher) {
	GinkgoHelper()
	var results []<-chan error
	for _, route := range routes {
		results = append(results, inBackground(func() error {
			_, err := w.post(route, "{}")
			return err
		}))
	}
	for i, result := range results {
		Expect(<-result).To(failure, routes[i])
	}
}

var _ = Describe("Access to the gateway", func() {
	var a *agent
	BeforeEach(func() { a = startRun("mine") })

	DescribeTable("needs a pod's token for the gateway's audience",
		func(token func() string) {
			w := a.wire()
			w.token = token()
			expectOnEveryRoute(w, beRefusedWith(http.StatusUnauthorized, gatewayrpc.Audience))
		},
		Entry("no token", func() string { return "" }),
		Entry("not a token", func() string { return "nonsense" }),
		Entry("a token for the API server", func() string { return tokenOf(namespace, "default", a.pod) }),
		Entry("a token for another audience", func() string { return tokenOf(namespace, "default", a.pod, "other") }),
		Entry("a token that is bound to no pod", func() string { return tokenOf(namespace, "default", nil, gatewayrpc.Audience) }),
	)

	It("is not given to a pod that has the name, labels and owner of the run's", func() {
		Expect(admin.Delete(ctx, a.pod)).To(Succeed())
		twin := &corev1.Pod{ObjectMeta: named(a.pod.Name), Spec: a.pod.Spec}
		twin.Labels, twin.OwnerReferences = a.pod.Labels, a.pod.OwnerReferences
		Expect(admin.Create(ctx, twin)).To(Succeed())

		w := a.wire()
		// The API server's cache may still hold the previous pod.
		Eventually(func() error {
			w.token = tokenOf(namespace, "default", twin, gatewayrpc.Audience)
			_, err := w.post(gatewayrpc.RouteStart, started)
			return err
		}).Should(beRefusedWith(gatewayrpc.StatusDismissed, "this pod is no run's"))
		expectOnEveryRoute(w, beRefusedWith(gatewayrpc.StatusDismissed, "this pod is no run's"))
	})

	It("is not given to a second process in the pod", func() {
		Expect(a.Start(ctx, started)).To(Succeed(), "the first may repeat itself")
		w := a.wire()
		w.agentID = "second"
		expectOnEveryRoute(w, beRefusedWith(gatewayrpc.StatusDismissed, "another process"))
		w.agentID = ""
		expectOnEveryRoute(w, beRefusedWith(gatewayrpc.StatusRefused, gatewayrpc.AgentHeader))
	})

	It("shows one run nothing of another", func() {
		other := startRun("other", "instructions: Private.")
		q := other.ask()
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())

		Expect(a.sync("")).To(And(HaveField("Run", "mine"), HaveField("Spec.Instructions", "")))
		Expect(a.Await(ctx, q.ref)).To(And(HaveField("Phase", gatewayrpc.ApprovalDeleted), HaveField("DecidedBy", "")))
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", gatewayrpc.ApprovalDeleted))
		Expect(fetch(q.approval).Status.ClaimedBy).To(BeEmpty())

		w := a.wire()
		w.agentID = other.run.Status.AgentID
		expectOnEveryRoute(w, beRefusedWith(gatewayrpc.StatusDismissed, "another process"))
	})

	It("lets no agent approve its own call", func() {
		Expect(a.wire().post(gatewayrpc.RouteAsk, `{"number": 1, "nonce": "n", "callID": "1.1", "tool": "write_file", "args": {}, "reason": "r",
			"timeout": 3600000000000, "decision": "approve", "phase": "Approved"}`)).To(ContainSubstring(`"phase":"Pending"`))

		a.asked = 1
		q := a.ask()
		config := rest.AnonymousClientConfig(adminConfig)
		config.BearerToken = a.token
		Expect(patch(clientFor(config), q.approval, "spec: {decision: approve}")).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))
	})

	It("ends with the run", func() {
		Expect(a.Finish(ctx, succeeded(nil))).To(Succeed())
		Expect(a.Progress(ctx, gatewayrpc.Progress{})).To(beRefusedWith(gatewayrpc.StatusDismissed, "ended as Succeeded"))
	})

	It("refuses for good a request that cannot be served", func() {
		Expect(a.wire().post(gatewayrpc.RouteAsk, `{"number": "one"}`)).Error().To(beRefusedWith(gatewayrpc.StatusRefused, "reading the request"))
		huge := gatewayrpc.Ask{Number: 1, Nonce: "n", Args: map[string]any{"content": strings.Repeat("x", gatewayrpc.MaxArguments)}}
		Expect(a.Ask(ctx, huge)).Error().To(beRefusedWith(gatewayrpc.StatusRefused, "at most"))
	})
})
