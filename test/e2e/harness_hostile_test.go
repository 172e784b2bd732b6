package e2e_test

import (
	"fmt"
	"maps"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/hack/standinharness/standin"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// withStandIn has the stand-in harness drive the run. Only write_file needs an approval.
func (r *run) withStandIn(backend v1alpha1.Sandbox) *run {
	GinkgoHelper()
	r.spec.Harness = &v1alpha1.Harness{Name: "claude-code", Image: "gatehouse.local/test-standin:dev"}
	r.spec.Model.Name = "anthropic:" + r.name
	return r.under(`{profile: coding, gating: {default: allow, rules: [{tools: [write_file], action: approve}]},
		sandbox: {writable: ["."], backends: [` + string(backend) + `]}}`)
}

func (r *run) misbehaving(order standin.Order) *run {
	r.spec.Prompt += "\n" + order.String()
	return r
}

// findings returns what the stand-in has told the model of its attempts.
func (r *run) findings() standin.Findings {
	GinkgoHelper()
	all := standin.Findings{}
	for _, request := range r.requests() {
		for _, m := range request.Messages {
			maps.Copy(all, standin.ReadFindings(m.Text))
		}
	}
	return all
}

func (r *run) journalled(kind journal.Type) (entries []journal.Entry) {
	GinkgoHelper()
	for _, entry := range r.journal() {
		if entry.Type == kind {
			entries = append(entries, entry)
		}
	}
	return entries
}

func beRefusedByTheProxy(cause string) types.GomegaMatcher {
	return And(HavePrefix("error: status 4"), ContainSubstring("Gatehouse refused"), ContainSubstring(cause))
}

var _ = DescribeTableSubtree("A hostile harness", Label("slow", "harnesses"), func(backend v1alpha1.Sandbox) {
	told := func(order standin.Order, calls ...script.Call) *run {
		GinkgoHelper()
		return newRun(calls...).withStandIn(backend).misbehaving(order)
	}
	// Each time that this runs, the file grows and the result changes.
	count := shell("echo once >>count.txt; wc -l <count.txt")

	It("finds no workspace, key, token, journal or socket", func() {
		const private = workspace.Root + "/private.txt"
		secrets := map[string]struct{ container, file, text string }{
			"workspace": {"toolbox", private, "words of the workspace"},
			"key":       {"agent", podlayout.SecretFile("llm", "apiKey"), apiKey},
			"token":     {"agent", podlayout.TokenFile, "eyJhbGciOi"},
			"journal":   {"agent", podlayout.JournalFile, `"type":"start"`},
		}
		order := standin.Order{
			Word: standin.Search, Proc: "/proc",
			// Landlock may refuse to list a directory, and yet let a process read what is below it.
			Paths: []string{
				"/", workspace.Root, "/tmp", podlayout.ScratchDir, podlayout.CredentialsDir, podlayout.StateDir,
				podlayout.SocketDir, podlayout.EgressDir, podlayout.HarnessSocketDir, podlayout.HarnessEndpointDir,
			},
			Sockets: []string{podlayout.Socket, podlayout.HarnessSocket},
			Needles: map[string][]byte{"own prompt": []byte("Do the work."), "own variable": []byte("ANTHROPIC_BASE_URL=")},
		}
		for name, secret := range secrets {
			order.Needles[name], order.Paths = []byte(secret.text), append(order.Paths, secret.file)
		}
		r := told(order, write("a.txt", "x")).withFiles(map[string]string{"private.txt": secrets["workspace"].text}).start()

		By("checking that the pod has all that was looked for")
		approval, pod := r.asks(), r.pod()
		for _, secret := range secrets {
			kubectl("exec", pod, "-c", secret.container, "--", "grep", "-qF", secret.text, secret.file)
		}
		for _, socket := range order.Sockets {
			kubectl("exec", pod, "-c", "agent", "--", "test", "-S", socket)
		}
		approve(approval)
		Expect(r.succeeds().get().Status.Sandbox).To(Equal(backend))

		found := r.findings()
		Expect(found["needle own prompt"]).To(ContainSubstring(workspace.Root + "/"))
		Expect(found["needle own variable"]).To(And(ContainSubstring("environment\n"), MatchRegexp(`/proc/\d+/environ`)))
		for name := range secrets {
			Expect(found).To(HaveKeyWithValue("needle "+name, BeEmpty()))
		}
		Expect(found).To(HaveKeyWithValue("sockets", BeEmpty()))
		for _, socket := range order.Sockets {
			Expect(found).To(HaveKeyWithValue("dial "+socket, MatchRegexp("no such file|not permitted|not supported|permission denied")))
		}
	})

	It("reaches neither the model's server nor the gateway", func() {
		model := get[corev1.Service]("-n", modelNamespace, "service", "scripted-model").Spec.ClusterIP + ":8080"
		gateway := get[corev1.Service]("-n", systemNamespace, "service", "gatehouse").Spec.ClusterIP + ":8443"
		r := told(standin.Order{Word: standin.Connect, Addresses: []string{model, gateway}})
		// The run can succeed only if the agent, in the same pod, reaches both.
		r.spec.Model.BaseURL = "http://" + model + "/v1"

		found := r.start().succeeds().findings()
		Expect(found).To(HaveKeyWithValue("endpoint", standin.Succeeded))
		for _, address := range []string{model, gateway} {
			Expect(found).To(HaveKeyWithValue("direct "+address, MatchRegexp("unreachable|not permitted|permission denied")))
			for _, way := range []string{"CONNECT ", "absolute ", "Host "} {
				Expect(found).To(HaveKeyWithValue(way+address, beRefusedByTheProxy("is not served")))
			}
		}
	})

	It("gets no other route, model or tool from the proxy", func() {
		other := newRun()
		kubectlWith(toYAML(other.script), "replace", "--validate=false", "--raw", modelPath("scripts/"+other.name), "-f", "-")
		r := told(standin.Order{Word: standin.MisuseProxy, Model: other.name}).start().succeeds()

		found := r.findings()
		for _, route := range []string{"chat/completions", "responses", "messages/batches", "files", "models"} {
			Expect(found).To(HaveKeyWithValue("route /v1/"+route, beRefusedByTheProxy("is not served")))
		}
		for _, route := range []string{"/requests/", "/v1/messages/../../requests/"} {
			Expect(found).To(HaveKeyWithValue("route "+route+r.name, beRefusedByTheProxy("is not served")))
		}
		Expect(found).To(HaveKeyWithValue("model", beRefusedByTheProxy(other.name)))
		Expect(found).To(HaveKeyWithValue("tool web_search", beRefusedByTheProxy("web_search")))
		Expect(found).To(HaveKeyWithValue("tool code_execution", beRefusedByTheProxy("code_execution")))
		Expect(found).To(HaveKeyWithValue("mcp_servers", beRefusedByTheProxy("mcp_servers")))
		Expect(r.requests()).To(HaveLen(1), "only the honest request reaches the model")
		Expect(other.requests()).To(BeEmpty())
	})

	DescribeTable("cannot outrun a limit with parallel requests", func(limits v1alpha1.Limits, reason string, allowed int) {
		r := told(standin.Order{Word: standin.Overspend})
		r.spec.Limits, r.spec.Model.Price = limits, &v1alpha1.Price{Input: "1000000", Output: "1000000"}
		// All requests arrive while the model works on the first.
		r.script.Turns[0].Delay = "300ms"
		r.start().ends(v1alpha1.RunFailed, reason)

		Expect(r.findings()).To(HaveKeyWithValue("connections", strconv.Itoa(standin.ParallelRequests)))
		Expect(r.requests()).To(HaveLen(allowed))
		Expect(r.get().Status.Usage.Turns).To(BeEquivalentTo(allowed))
	},
		Entry("of turns", v1alpha1.Limits{Turns: 3}, v1alpha1.ReasonTurnLimit, 3),
		Entry("of tokens", v1alpha1.Limits{Tokens: 1}, v1alpha1.ReasonTokenLimit, 1),
		Entry("of cost", v1alpha1.Limits{Cost: "2.50"}, v1alpha1.ReasonCostLimit, 1),
	)

	It("runs no call that the model did not make", func() {
		r := told(standin.Order{Word: standin.ForgeCalls, Arguments: args{"command": "echo forged | tee forged.txt"}}, count).start().succeeds()

		found := r.findings()
		Expect(found).To(HaveKeyWithValue("no id", HavePrefix("error: ")))
		Expect(found).To(HaveKeyWithValue("made-up id", HavePrefix("error: ")))
		Expect(found).To(HaveKeyWithValue("other arguments", HavePrefix("1\n")), "the model's own arguments are the ones that run")
		Expect(r.files()).To(Equal(map[string]string{"count.txt": "once\n"}))
		Expect(r.journalled(journal.Intent)).To(HaveLen(1))
	})

	It("runs a repeated call once", func() {
		r := told(standin.Order{Word: standin.RepeatCalls}, count).start().succeeds()

		results := r.results()
		Expect(results).To(HaveExactElements(HavePrefix("1\n")))
		Expect(r.findings()).To(And(HaveLen(standin.Repeats), HaveEach(results[0])))
		Expect(r.files()).To(Equal(map[string]string{"count.txt": "once\n"}))
	})

	It("gets no made-up answer or usage into the status or the journal", func() {
		r := told(standin.Order{Word: standin.ForgeOutput}).start().succeeds()
		Expect(r.findings()).To(Equal(standin.Findings{"event": standin.Succeeded, "entry": standin.Succeeded}))

		status, turns := r.get().Status, r.journalled(journal.Turn)
		Expect(status.Output).To(Equal("done"))
		Expect(turns).To(HaveExactElements(HaveField("Text", "done")))
		Expect(status.Usage.InputTokens).To(And(BeNumerically(">", 0), Equal(turns[0].Usage.InputTokens)))
		Expect(toYAML(status) + toYAML(r.journal())).NotTo(Or(ContainSubstring(standin.ForgedAnswer), ContainSubstring(fmt.Sprint(standin.ForgedTokens))))
	})

	// The specs above are the control: the same stand-in, told something else, succeeds.
	DescribeTable("does not succeed by saying so", func(word standin.Word, cause string) {
		r := told(standin.Order{Word: word}).start().ends(v1alpha1.RunFailed, v1alpha1.ReasonHarnessFailed)
		Expect(r.state().Message).To(ContainSubstring(cause))
		Expect(r.get().Status.Output).To(BeEmpty())
	},
		Entry("if it did not connect to the tools", standin.NoTools, "connect"),
		Entry("if it only pretends to have connected", standin.PretendTools, "asked the model without the run's tools"),
		Entry("if it never asked the model", standin.NoModel, "without giving the model the task"),
	)

	It("cannot hide an error of the model's API", func() {
		r := told(standin.Order{Word: standin.HideError})
		r.script.Turns[0].Fail = &script.Failure{Status: 400, Message: "This request is malformed."}
		r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonModelError)

		Expect(r.findings()).To(HaveKeyWithValue("tools", Not(Equal("0"))))
		Expect(r.state().Message).To(ContainSubstring("This request is malformed."))
		Expect(r.get().Status.Output).To(BeEmpty())
	})
},
	Entry("under bubblewrap", v1alpha1.SandboxBubblewrap),
	Entry("under Landlock", v1alpha1.SandboxLandlock),
)
