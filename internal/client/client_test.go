package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func TestClient(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Client")
}

// answering returns a client of a server that gives the replies in order, and the bodies that it was sent.
func answering(replies ...any) (*client.Client, <-chan string) {
	next, sent := make(chan any, len(replies)), make(chan string, len(replies))
	for _, reply := range replies {
		next <- reply
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		var reply any
		Expect(next).To(Receive(&reply), "one request too many: %s", r.URL)
		if !r.URL.Query().Has("watch") {
			Expect(r.URL.Query()).NotTo(HaveKey("resourceVersion"), "a read must not be stale")
		}
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			sent <- string(body)
		}
		w.Header().Set("Content-Type", "application/json")
		switch reply := reply.(type) {
		case string:
			_, _ = io.WriteString(w, reply)
			return
		case metav1.Status:
			w.WriteHeader(int(reply.Code))
		}
		Expect(json.NewEncoder(w).Encode(reply)).To(Succeed())
	}))
	DeferCleanup(server.Close)
	kube, err := client.New(&rest.Config{Host: server.URL}, "team")
	Expect(err).NotTo(HaveOccurred())
	return kube, sent
}

func status(code int32, message string) metav1.Status {
	return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Message: message}
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

// approval returns a pending Approval that was made at a second.
func approval(name string, second int64, changes ...func(*v1alpha1.Approval)) *v1alpha1.Approval {
	a := &v1alpha1.Approval{TypeMeta: typeOf("Approval"), ObjectMeta: metav1.ObjectMeta{
		Namespace: "team", Name: name, UID: types.UID(name), ResourceVersion: "1", CreationTimestamp: metav1.NewTime(time.Unix(second, 0)),
	}}
	for _, change := range changes {
		change(a)
	}
	return a
}

func listOf(approvals ...*v1alpha1.Approval) v1alpha1.ApprovalList {
	list := v1alpha1.ApprovalList{TypeMeta: typeOf("ApprovalList")}
	for _, a := range approvals {
		list.Items = append(list.Items, *a)
	}
	return list
}

func touched(a *v1alpha1.Approval) { a.ResourceVersion = "2" }

func approvedByAnn(a *v1alpha1.Approval) {
	a.Spec.Decision, a.Spec.DecidedBy = v1alpha1.DecisionApprove, "ann"
}

var _ = Describe("a client", func() {
	approve := client.Decision{Decision: v1alpha1.DecisionApprove}

	It("watches across a restart and an expired resource version, until it lacks a right", func(ctx context.Context) {
		kube, _ := answering(
			listOf(approval("a", 2), approval("b", 1)),
			map[string]any{"type": "MODIFIED", "object": approval("b", 1, approvedByAnn)},
			status(http.StatusServiceUnavailable, "restarting"), // the next watch
			status(http.StatusServiceUnavailable, "restarting"), // the list after that
			listOf(approval("a", 2), approval("c", 3)),
			map[string]any{"type": "ERROR", "object": status(http.StatusGone, "too old resource version")},
			listOf(approval("c", 3)),
			status(http.StatusForbidden, `User "bob" cannot watch resource "approvals"`),
		)
		var seen []string
		err := kube.WatchApprovals(ctx, "team", func(pending []v1alpha1.Approval) {
			seen = append(seen, "")
			for _, a := range pending {
				seen[len(seen)-1] += a.Name
			}
		})
		Expect(seen).To(Equal([]string{"ba", "a", "ac", "c"}))
		Expect(err).To(MatchError(`you lack the RBAC verb "watch" on approvals.gatehouse.dev in the namespace team; the ClusterRole gatehouse-viewer has it`))
	})

	DescribeTable("ends a watch", func(ctx context.Context, why string, replies ...any) {
		kube, _ := answering(replies...)
		Expect(kube.WatchApprovals(ctx, "team", func([]v1alpha1.Approval) {})).To(MatchError(ContainSubstring(why)))
	},
		Entry("if the first list fails", "restarting", status(http.StatusServiceUnavailable, "restarting")),
		Entry("if the user loses the right to list", `verb "list"`,
			listOf(), status(http.StatusServiceUnavailable, "restarting"), status(http.StatusForbidden, "bob cannot list resource x")),
	)

	It("ends a watch if the cluster lacks the CRD, or cannot be reached", func(ctx context.Context) {
		server := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(server.Close)
		kube, err := client.New(&rest.Config{Host: server.URL}, "team")
		Expect(err).NotTo(HaveOccurred())
		ignore := func([]v1alpha1.Approval) {}
		Expect(kube.WatchApprovals(ctx, "team", ignore)).To(MatchError(ContainSubstring("the cluster does not serve approvals")))
		server.Close()
		Expect(kube.WatchApprovals(ctx, "team", ignore)).To(MatchError(ContainSubstring("dial tcp")))
	})

	DescribeTable("says why a decision was refused", func(ctx context.Context, latest any, why string) {
		kube, sent := answering(status(http.StatusForbidden, "bob is not an approver"), latest)
		Expect(kube.Decide(ctx, approval("a", 1), approve)).To(MatchError(ContainSubstring(why)))
		Expect(sent).To(Receive(ContainSubstring(`{"op":"test","path":"/metadata/uid","value":"a"}`)))
	},
		Entry(nil, approval("a", 1, touched, approvedByAnn), "ann has already decided to approve"),
		Entry(nil, approval("a", 1, touched, func(a *v1alpha1.Approval) { a.UID = "another" }), "was deleted"),
		Entry(nil, status(http.StatusNotFound, "gone"), "was deleted"),
		Entry(nil, approval("a", 1), "bob is not an approver"),
	)

	It("decides again if only the status had changed", func(ctx context.Context) {
		kube, sent := answering(status(http.StatusUnprocessableEntity, "test failed"), approval("a", 1, touched), approval("a", 1, approvedByAnn))
		Expect(kube.Decide(ctx, approval("a", 1), approve)).To(Succeed())
		Expect(sent).To(HaveLen(2))
	})

	It("gives only the exact arguments that have the digest", func(ctx context.Context) {
		part := func(part string) any {
			return corev1.ConfigMap{BinaryData: map[string][]byte{v1alpha1.OutputPartKey: []byte(part)}}
		}
		a := approval("a", 1)
		a.Spec.Request.ArgumentsDigest = tool.Digest(tool.Args{"path": "x"})
		a.Spec.Request.ExactArguments = &v1alpha1.ExactArguments{ConfigMaps: []string{"one", "two"}}
		kube, _ := answering(part(`{"path":`), part(`"x"}`), part(`{"path":`), part(`"y"}`))
		Expect(kube.ExactArguments(ctx, a)).To(MatchJSON(`{"path":"x"}`))
		Expect(kube.ExactArguments(ctx, a)).Error().To(MatchError(ContainSubstring("do not have its digest")))
	})

	It("finds the journal among the other lines of a log", func(ctx context.Context) {
		long := fmt.Sprintf("%0*d", 1<<17, 0)
		kube, _ := answering("a warning\n{\"level\":\"WARN\"}\n" + `{"v":1,"type":"turn","text":"` + long + "\"}\n" + `{"v":1,"type":"to`)
		run := &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{PodName: "pod", StartTime: &metav1.Time{}}}
		var texts []string
		Expect(kube.Journal(ctx, run, func(e journal.Entry) error {
			texts = append(texts, e.Text)
			return nil
		})).To(Succeed())
		Expect(texts).To(HaveExactElements(long))
	})
})
