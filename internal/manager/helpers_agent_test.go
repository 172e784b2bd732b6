package manager_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var started = gatewayrpc.Start{Sandbox: v1alpha1.SandboxBubblewrap}

// agent stands in for the process in a run's pod, with the token and certificates that a kubelet
// would give it.
type agent struct {
	*gatewayrpc.Client
	run   *v1alpha1.AgentRun
	pod   *corev1.Pod
	token string
	asked int
}

// newAgent waits for a run's pod, and returns a new process in it that has not made contact.
func newAgent(run *v1alpha1.AgentRun) *agent {
	GinkgoHelper()
	Eventually(current(run)).Should(HaveField("Status.PodName", Not(BeEmpty())))
	a := &agent{run: fetch(run)}
	a.pod = fetch(&corev1.Pod{ObjectMeta: named(a.run.Status.PodName)})
	a.token = tokenOf(namespace, a.pod.Spec.ServiceAccountName, a.pod, gatewayrpc.Audience)

	dir := GinkgoT().TempDir()
	tokenFile, caFile := filepath.Join(dir, "token"), filepath.Join(dir, "ca")
	Expect(os.WriteFile(tokenFile, []byte(a.token), 0o600)).To(Succeed())
	Expect(os.WriteFile(caFile, []byte(a.pod.Annotations[podspec.CABundleAnnotation]), 0o600)).To(Succeed())
	a.Client = gatewayrpc.NewClient(primary.gatewayURL(), tokenFile, caFile)
	return a
}

// startRun creates a run as createRun does, and returns its agent after first contact.
func startRun(name string, fields ...string) *agent {
	GinkgoHelper()
	a := newAgent(createRun(name, fields...))
	Expect(a.Start(ctx, started)).To(Succeed())
	a.run = fetch(a.run)
	return a
}

// sync returns the run's assignment once it differs from a revision.
func (a *agent) sync(revision string) gatewayrpc.Assignment {
	GinkgoHelper()
	assignment, _, err := a.Sync(ctx, gatewayrpc.Sync{Revision: revision})
	Expect(err).NotTo(HaveOccurred())
	return assignment
}

// question is a call that was put before a person.
type question struct {
	gatewayrpc.Ask
	ref      gatewayrpc.ApprovalRef
	approval *v1alpha1.Approval
}

// ask asks about a write, after any changes to the request.
func (a *agent) ask(changes ...func(*gatewayrpc.Ask)) question {
	GinkgoHelper()
	a.asked++
	request := gatewayrpc.Ask{
		Number: a.asked, Nonce: "nonce", CallID: fmt.Sprintf("%d.1", a.asked), Tool: "write_file", Args: tool.Args{"path": "notes.txt", "content": "hello"},
		ResolvedPath: "notes.txt", Reason: "ToolPolicy/test gating.default", Timeout: time.Hour,
	}
	for _, change := range changes {
		change(&request)
	}
	answer, err := a.Ask(ctx, request)
	Expect(err).NotTo(HaveOccurred())
	Expect(answer.Phase).To(Equal(v1alpha1.ApprovalPending))
	return question{
		Ask: request, ref: gatewayrpc.ApprovalRef{Number: request.Number, UID: answer.UID, Digest: tool.Digest(request.Args)},
		approval: fetch(&v1alpha1.Approval{ObjectMeta: named(answer.Name)}),
	}
}

func (q question) decide(user string, decision v1alpha1.Decision) error {
	return patch(as(user), q.approval, fmt.Sprintf("spec: {decision: %s}", decision))
}

// wire sends single requests, without the client's retries. Specs change its fields to send bad requests.
type wire struct {
	to                     *replica
	token, agentID, bundle string
}

func (a *agent) wire() wire {
	return wire{to: primary, token: a.token, agentID: a.run.Status.AgentID, bundle: a.pod.Annotations[podspec.CABundleAnnotation]}
}

// post returns the body of the answer. A request that is a string is sent as it is.
func (w wire) post(route string, request any) (string, error) {
	body, isText := request.(string)
	if !isText {
		encoded, err := json.Marshal(request)
		if err != nil {
			return "", err
		}
		body = string(encoded)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.to.gatewayURL()+route, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	if w.token != "" {
		req.Header.Set("Authorization", "Bearer "+w.token)
	}
	req.Header.Set(gatewayrpc.AgentHeader, w.agentID)

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(w.bundle))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return "", gatewayrpc.Errorf(response.StatusCode, "%s", answer)
	}
	return string(answer), err
}

// beRefusedWith matches the gateway's error with a status and part of its message.
func beRefusedWith(status int, message string) types.GomegaMatcher {
	return And(failWith(message), MatchError(func(err error) bool { return gatewayrpc.HasStatus(err, status) }, fmt.Sprint("has the status ", status)))
}

// inBackground starts a request, and returns the channel that gets its answer.
func inBackground[T any](request func() T) <-chan T {
	answer := make(chan T, 1)
	go func() {
		defer GinkgoRecover()
		answer <- request()
	}()
	return answer
}
