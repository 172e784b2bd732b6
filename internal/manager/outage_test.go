package manager_test

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// fault answers the requests that it matches in place of the API server.
type fault struct {
	matches func(*http.Request) bool
	answer  http.HandlerFunc
}

// faultyLink is a proxy between a replica and the API server.
type faultyLink struct {
	fault atomic.Pointer[fault]
	// open maps each request under way to what cuts it off.
	open sync.Map
}

// linkedReplica returns a replica, not yet started, that reaches the API server through a faultyLink.
func linkedReplica() (*replica, *faultyLink) {
	GinkgoHelper()
	target, err := url.Parse(adminConfig.Host)
	Expect(err).NotTo(HaveOccurred())
	proxy, link := httputil.NewSingleHostReverseProxy(target), &faultyLink{}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(managerConfig)
	Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		open, cut := context.WithCancel(r.Context())
		defer cut()
		link.open.Store(r, cut)
		defer link.open.Delete(r)
		if f := link.fault.Load(); f != nil && f.matches(r) {
			f.answer(w, r)
		} else {
			proxy.ServeHTTP(w, r.WithContext(open))
		}
	}))
	DeferCleanup(server.Close)
	linked := newReplica()
	linked.cluster = &rest.Config{Host: server.URL, QPS: -1}
	DeferCleanup(linked.stop)
	return linked, link
}

// fail cuts off and answers the requests whose URL holds part.
func (l *faultyLink) fail(part string, answer http.HandlerFunc) {
	f := &fault{func(r *http.Request) bool { return strings.Contains(r.URL.String(), part) }, answer}
	l.fault.Store(f)
	for request, cut := range l.open.Range {
		if f.matches(request.(*http.Request)) {
			cut.(context.CancelFunc)()
		}
	}
}

func (l *faultyLink) mend() { l.fault.Store(nil) }

func failure(code int32, reason metav1.StatusReason, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(code))
		_ = json.NewEncoder(w).Encode(metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message,
		})
	}
}

var _ = Describe("An outage", func() {
	unavailable := failure(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, "away")

	It("of one watch stops leases, until the cache has what it missed", func() {
		linked, link := linkedReplica()
		linked.start()
		policy := createPolicy("rules", "profile: coding")
		w := startRun("leased", "policyRef: {name: rules}").wire()
		w.to = linked
		lease := func() (string, error) { return w.post(gatewayrpc.RouteSync, gatewayrpc.Sync{}) }
		Eventually(lease).Should(ContainSubstring(`"profile":"coding"`))

		link.fail("/toolpolicies?", unavailable)
		Expect(patch(admin, policy, "spec: {profile: readonly}")).To(Succeed())
		Eventually(func() error { _, err := lease(); return err }).Should(beRefusedWith(http.StatusServiceUnavailable, "watches"))

		link.mend()
		var first string
		Eventually(func() (err error) { first, err = lease(); return err }).Should(Succeed())
		Expect(first).To(ContainSubstring(`"profile":"readonly"`))
	})

	It("makes a starting manager wait, and dismisses no agent", func() {
		linked, link := linkedReplica()
		link.fail("/", unavailable)
		linked.launch()
		Consistently(linked.ended, "300ms").ShouldNot(Receive())
		link.mend()
		linked.start()

		a := startRun("patient")
		q, w := a.ask(), a.wire()
		w.to = linked
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		link.fail("/tokenreviews", unavailable)
		Expect(w.post(gatewayrpc.RouteSync, gatewayrpc.Sync{})).Error().To(beRefusedWith(http.StatusServiceUnavailable, "reviewing the token"))
		link.mend()
		Eventually(w.post).WithArguments(gatewayrpc.RouteSync, gatewayrpc.Sync{}).Should(ContainSubstring("patient"))

		next := q.Ask
		next.Number++
		for name, answer := range map[string]http.HandlerFunc{
			"a bare 404":   http.NotFound,
			"throttling":   failure(429, metav1.StatusReasonTooManyRequests, "too many requests"),
			"a timeout":    failure(504, metav1.StatusReasonTimeout, "request did not complete"),
			"a webhook":    failure(500, metav1.StatusReasonInternalError, "failed calling webhook"),
			"no account":   failure(401, metav1.StatusReasonUnauthorized, "Unauthorized"),
			"no roles":     failure(403, metav1.StatusReasonForbidden, `User "gatehouse" cannot create resource "approvals"`),
			"no admission": failure(403, metav1.StatusReasonForbidden, "not yet ready to handle request"),
			"no kinds":     failure(403, metav1.StatusReasonForbidden, "cannot set blockOwnerDeletion in this case because cannot find RESTMapping"),
		} {
			link.fail("/namespaces/"+namespace+"/", answer)
			for route, request := range map[string]any{
				gatewayrpc.RouteStart: started, gatewayrpc.RouteProgress: gatewayrpc.Progress{},
				gatewayrpc.RouteAsk: next, gatewayrpc.RouteClaim: q.ref, gatewayrpc.RouteFinish: succeeded(noise(10)),
			} {
				Expect(w.post(route, request)).Error().To(beRefusedWith(http.StatusServiceUnavailable, ""), "%s on %s", name, route)
			}
		}
		link.mend()
		Expect(w.post(gatewayrpc.RouteClaim, q.ref)).To(ContainSubstring(`"phase":"Approved"`))
	})

	It("of one replica starts only after its long polls are answered", func() {
		second, a := startSecond(), startRun("polling")
		q, w := a.ask(), a.wire()
		w.to = second
		held := inBackground(func() error { _, err := w.post(gatewayrpc.RouteAwait, q.ref); return err })
		Consistently(held, "500ms").ShouldNot(Receive())
		second.stop()
		Eventually(held, "2s").Should(Receive(Succeed()))
	})
})
