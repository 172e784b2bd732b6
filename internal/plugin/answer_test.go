//go:build linux

package plugin_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/approvalcmd"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/suggest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("A model's question", func() {
	var patches chan string
	// serve returns the address of a cluster in which the run "fix" waits for the question "fix-1".
	serve := func() string {
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		patches = make(chan string, 1)
		call := v1alpha1.Approval{TypeMeta: typeMeta(v1alpha1.ApprovalKind), ObjectMeta: metav1.ObjectMeta{Name: "fix-1", Namespace: "default"}}
		question := call
		question.Spec.Request.Question = &v1alpha1.Question{Text: "Which region?", Options: []string{"eu", "us"}}
		question.Spec.Request.Arguments.Raw, question.Spec.Request.ArgumentsDigest = []byte("{}"), tool.Digest(tool.Args{})
		denied := question
		denied.Name = "denied"
		objects := map[string]any{
			"v1/selfsubjectreviews":       json.RawMessage(`{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": {"userInfo": {"username": "alice"}}}`),
			"v1/selfsubjectaccessreviews": json.RawMessage(`{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": {"allowed": true}}`),
			"approvals/fix-1":             question, "approvals/write-1": call, "approvals/denied": denied,
			"agentruns/fix":  v1alpha1.AgentRun{TypeMeta: typeMeta(v1alpha1.AgentRunKind), Status: v1alpha1.AgentRunStatus{PendingApproval: "fix-1"}},
			"agentruns/idle": v1alpha1.AgentRun{TypeMeta: typeMeta(v1alpha1.AgentRunKind)},
		}
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			found, exists := objects[path.Base(path.Dir(r.URL.Path))+"/"+path.Base(r.URL.Path)]
			w.Header().Set("Content-Type", "application/json")
			if !exists {
				w.WriteHeader(http.StatusNotFound)
				_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404}`)
				return
			}
			if r.Method == http.MethodPatch && path.Base(r.URL.Path) == denied.Name {
				w.WriteHeader(http.StatusForbidden)
				_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403, "message": "alice cannot patch resource approvals"}`)
				return
			}
			if r.Method == http.MethodPatch {
				body, _ := io.ReadAll(r.Body)
				patches <- string(body)
			}
			_ = json.NewEncoder(w).Encode(found)
		}))
		DeferCleanup(api.Close)
		return api.URL
	}
	with := func(words string) outcome { return run(append(strings.Split(words, "|"), "--server", serve())...) }

	DescribeTable("takes a reply at the prompt of run", func(typed, decision, comment string) {
		screen, tty := openTerminal()
		streams := terminal.Streams{IOStreams: genericiooptions.IOStreams{In: tty, Out: tty, ErrOut: tty}}
		kube := orPanic(client.New(&rest.Config{Host: serve()}, "default"))
		prompter := approvalcmd.Prompter{Streams: streams, Cluster: cli.NewCluster(), Client: kube, Keyboard: terminal.KeyboardOf(streams)}
		go prompter.Handle(GinkgoT().Context(), "fix-1")
		Eventually(gbytes.BufferReader(screen)).Should(gbytes.Say(`(?s)Which region.*2\. us.*Your answer`))
		Expect(screen.WriteString(typed + "\n")).Error().To(Succeed())
		Eventually(patches).Should(Receive(And(ContainSubstring(`"value":"`+decision+`"`), ContainSubstring(`"value":"`+comment+`"`))))
	}, Entry(nil, "no", "approve", "no"), Entry(nil, "/decline You choose.", "reject", "You choose."))

	DescribeTable("is answered", func(words, comment string) {
		Expect(with(words)).To(ends(0, "fix-1 answered\n$", "Answer: +"+comment))
		Expect(patches).To(Receive(And(ContainSubstring(`"value":"approve"`), ContainSubstring(`"/spec/comment","value":"`+comment+`"`))))
	}, Entry(nil, "answer|fix-1|Both of them", "Both of them"), Entry(nil, "answer|fix|2", "us"), Entry(nil, "answer|agentrun/fix|3", "3"))

	DescribeTable("stays pending", func(words string, status int, why string) {
		Expect(with(words)).To(ends(status, nothing, why))
		Expect(patches).To(BeEmpty())
	},
		Entry(nil, "answer|fix| ", 2, "is blank"),
		Entry(nil, "answer|write-1|yes", 1, "is no question"),
		Entry(nil, "answer|denied|yes", 1, "gatehouse-approver has it. A run's creator needs it too"),
		Entry(nil, "answer|idle|yes", 1, "waits for no answer"),
		Entry(nil, "answer|other|yes", 1, "names no Approval or run"),
		Entry(nil, "approve|fix-1", 1, "gatehouse answer -n default fix-1"),
		Entry(nil, "approve|fix-1|other|--yes|--comment=ok", 1, "skipped fix-1: it is a question"),
	)

	DescribeTable("is tried with call", func(words string, want OmegaMatcher) {
		Expect(run(append([]string{"call", "-f", policyFile("{}"), "--workspace", tree{}.Create()}, strings.Fields(words)...)...)).To(want)
	},
		Entry(nil, `ask_user question=Which? options=["eu","us"] --answer 2`, ends(0, "answer: us\n$", "^approve")),
		Entry(nil, "ask_user question=Which? --approve", ends(2, nothing, "--answer TEXT")),
		Entry(nil, "write_file path=a content=b --answer yes", ends(2, nothing, "only for the built-in")),
	)
})

var _ = It("suggest proposes no rule for a model's question", func() {
	r := recordUnder("{}")
	for range 5 {
		r.call(tool.AskUser, tool.Args{"question": "Which?"}, personApproves)
	}
	var report suggest.Report
	Expect(json.Unmarshal([]byte(runWith(r.end(), "suggest", "-f", policyFile("{}"), "--journal", "-", "-o", "json").Out), &report)).To(Succeed())
	Expect(report).To(And(HaveField("Proposals", BeEmpty()), HaveField("LeftOut", BeEmpty())))
})
