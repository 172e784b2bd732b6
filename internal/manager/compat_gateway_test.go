package manager_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/test/compat"
)

// exchange is a recording of an agent's requests and the gateway's answers, with the setup to replay it.
type exchange struct {
	// Manifests make the run "recorded".
	Manifests   []string `json:"manifests"`
	Audience    string   `json:"audience"`
	AgentHeader string   `json:"agentHeader"`
	Steps       []step   `json:"steps"`
	Outcome     any      `json:"outcome"`
}

// step is a request with its answer, or what a person did between two.
type step struct {
	Route   string   `json:"route,omitempty"`
	Request string   `json:"request,omitempty"`
	Status  int      `json:"status,omitempty"`
	Answer  string   `json:"answer,omitempty"`
	Kubectl []string `json:"kubectl,omitempty"`
}

func (x *exchange) begin() *agent {
	GinkgoHelper()
	for _, object := range x.Manifests {
		Expect(admin.Create(ctx, parse(object))).To(Succeed())
	}
	return newAgent(&v1alpha1.AgentRun{ObjectMeta: named("recorded")})
}

// sender returns what sends requests as the recorded agent did, with none of today's constants.
func (x *exchange) sender(a *agent) func(route, request string) (int, string) {
	token, roots := tokenOf(namespace, a.pod.Spec.ServiceAccountName, a.pod, x.Audience), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(a.wire().bundle))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	DeferCleanup(transport.CloseIdleConnections)
	return func(route, body string) (int, string) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, primary.gatewayURL()+route, strings.NewReader(body))
		Expect(err).NotTo(HaveOccurred())
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, x.AgentHeader: {"recorded"}}
		response, err := transport.RoundTrip(request)
		Expect(err).NotTo(HaveOccurred())
		defer func() { _ = response.Body.Close() }()
		answer, err := io.ReadAll(response.Body)
		Expect(err).NotTo(HaveOccurred())
		return response.StatusCode, string(answer)
	}
}

// outcomeOf returns what an agent's requests have left in its run and first Approval, less names and times.
func outcomeOf(run *v1alpha1.AgentRun) map[string]any {
	status := fetch(run).Status
	Expect(status.Outputs).NotTo(BeNil())
	approval := fetch(&v1alpha1.Approval{ObjectMeta: named(owned.Name(run, 1))})
	request := jsonObject(jsonText(approval.Spec.Request))
	delete(request, "runUID")
	delete(request, "expiresAt")
	return map[string]any{
		"phase": status.Phase, "sandbox": status.Sandbox, "output": status.Output, "result": status.Result, "usage": status.Usage,
		"commit": status.Commit, "journalBytes": status.JournalBytes, "archive": status.Outputs.Digest,
		"request": request, "claimedBy": approval.Status.ClaimedBy,
		"hoursToDecide": int(approval.Spec.Request.ExpiresAt.Sub(approval.CreationTimestamp.Time).Hours() + 0.5),
	}
}

func jsonObject(text string) (object map[string]any) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(text), &object)).To(Succeed())
	return object
}

var _ = Describe("Compatibility: the gateway", func() {
	compat.EachRelease("serves the agent of", func(r compat.Release) {
		var x exchange
		r.Decode("gateway.yaml", &x)
		a := x.begin()
		send := x.sender(a)
		// opaque pairs each recorded ID with today's. The IDs differ from run to run, and an agent only echoes them.
		var opaque []string
		translate := func(text string) string { return strings.NewReplacer(opaque...).Replace(text) }
		for _, s := range x.Steps {
			if s.Kubectl != nil {
				for i := range s.Kubectl {
					s.Kubectl[i] = translate(s.Kubectl[i])
				}
				Expect(kubectl("", s.Kubectl...)).Error().NotTo(HaveOccurred())
				continue
			}
			By(s.Route)
			var status int
			var answer string
			// An agent asks again until its answer is final. A replica grants no lease in its first moments.
			Eventually(func(g Gomega) {
				status, answer = send(s.Route, translate(s.Request))
				g.Expect(status).To(BeElementOf(http.StatusOK, http.StatusGone, http.StatusUnprocessableEntity), answer)
			}).Should(Succeed())
			Expect(status).To(Equal(s.Status), answer)
			if status != http.StatusOK {
				continue
			}
			was, is := jsonObject(s.Answer), jsonObject(answer)
			for _, key := range []string{"revision", "uid", "name", "namespace", "hold"} {
				if old, has := was[key].(string); has {
					Expect(is).To(HaveKeyWithValue(key, Not(BeEmpty())))
					opaque = append(opaque, old, is[key].(string))
					delete(was, key)
				}
			}
			Expect(compat.Lost(was, is)).To(BeEmpty())
		}
		Expect(compat.Lost(x.Outcome, outcomeOf(a.run))).To(BeEmpty())
	})

	It("hands a pull request's branch to an agent and keeps its reports, and fails the run if its agent would ignore the field", func() {
		const spec = `workspace: {git: {url: "https://git.example.com/acme/app"}},
  outputs: {pullRequest: {forge: gitea, secretRef: {name: forge}}}`
		a := newAgent(createRun("current", spec))
		Expect(a.Start(ctx, gatewayrpc.Start{Features: []string{gatewayrpc.FeaturePullRequest}})).To(Succeed())
		Expect(a.sync("").PullRequestBranch).To(Equal("gatehouse/" + a.run.Namespace + "/current"))
		opened := &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, URL: "https://git.example.com/acme/app/pulls/1", Number: 1}
		for _, report := range []*v1alpha1.PullRequestStatus{opened, {State: v1alpha1.PullRequestPushing}, nil} {
			Expect(a.Progress(ctx, gatewayrpc.Progress{PullRequest: report})).To(Succeed())
		}
		Expect(fetch(a.run).Status.PullRequest).To(Equal(opened))

		old := newAgent(createRun("old", spec))
		Expect(old.Start(ctx, gatewayrpc.Start{})).To(Succeed())
		Eventually(current(old.run)).Should(havePhase(v1alpha1.RunFailed))
		Expect(fetch(old.run).Status.Conditions).To(ContainElement(HaveField("Message", ContainSubstring("too old for spec.outputs.pullRequest"))))
	})

	It("asks a harness's model in the harness's API, and fails the run if its agent would ignore the harness", func() {
		const spec = `prompt: Work., harness: {name: codex, image: example.com/codex}, model: {name: "custom:m", baseURL: "http://models.example.com/v1"}`
		create := func(name string) *agent {
			Expect(admin.Create(ctx, parse(runYAML(name, spec)))).To(Succeed())
			return newAgent(fetch(&v1alpha1.AgentRun{ObjectMeta: named(name)}))
		}
		a := create("current")
		Expect(a.Start(ctx, gatewayrpc.Start{Features: []string{gatewayrpc.FeatureHarness}})).To(Succeed())
		Expect(a.sync("").Spec.Model.API).To(Equal(v1alpha1.ModelAPIResponses))
		Expect(fetch(a.run).Spec.Model.API).To(BeEmpty())

		old := create("old")
		Expect(old.Start(ctx, gatewayrpc.Start{})).To(Succeed())
		Eventually(current(old.run)).Should(havePhase(v1alpha1.RunFailed))
		Expect(fetch(old.run).Status.Conditions).To(ContainElement(HaveField("Message", ContainSubstring("too old for spec.harness"))))
		_, _, err := old.Sync(ctx, gatewayrpc.Sync{})
		Expect(err).To(HaveOccurred(), "the agent must get no assignment")
	})

	It("hands binary files and modes to an agent, and fails the run if its agent would ignore them", func() {
		const files = `workspace: {binaryFiles: {a: "AP8="}, fileModes: {a: 0755}}`
		a := newAgent(createRun("current", files))
		Expect(a.Start(ctx, gatewayrpc.Start{Features: []string{gatewayrpc.FeatureBinaryFiles}})).To(Succeed())
		Expect(a.sync("").Spec.Workspace).To(And(
			HaveField("BinaryFiles", Equal(map[string][]byte{"a": {0, 0xff}})), HaveField("FileModes", Equal(map[string]int32{"a": 0o755}))))

		old := newAgent(createRun("old", files))
		Expect(old.Start(ctx, gatewayrpc.Start{})).To(Succeed())
		Eventually(current(old.run)).Should(havePhase(v1alpha1.RunFailed))
		Expect(fetch(old.run).Status.Conditions).To(ContainElement(HaveField("Message", ContainSubstring("Upgrade the chart's agent.image"))))
		_, _, err := old.Sync(ctx, gatewayrpc.Sync{})
		Expect(err).To(HaveOccurred(), "the agent must get no assignment")
	})

	// A pod that is running during an upgrade keeps the names that the earlier manager gave it.
	It("finds a running pod and updates its certificates by the names of 0.1.0", func() {
		Expect(v1alpha1.RunLabel).To(Equal("gatehouse.dev/run"))
		pod := newAgent(createRun("pod")).pod
		Expect(pod.Spec.Containers).To(ConsistOf(HaveField("Name", "agent"), HaveField("Name", "toolbox")))
		Expect(pod.Annotations).To(HaveKeyWithValue("gatehouse.dev/gateway-ca", HavePrefix("-----BEGIN CERTIFICATE-----")))
	})
})
