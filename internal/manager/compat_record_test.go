package manager_test

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/test/compat"
)

// tapped returns a real client for an agent, and records its requests and their answers in an exchange.
func tapped(a *agent, x *exchange) *gatewayrpc.Client {
	tap := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		request, err := io.ReadAll(r.Body)
		Expect(err).NotTo(HaveOccurred())
		to := a.wire()
		to.agentID = r.Header.Get(gatewayrpc.AgentHeader)
		answer, err := to.post(r.URL.Path, string(request))
		made := step{Route: r.URL.Path, Request: string(request), Status: http.StatusOK, Answer: answer}
		if refusal, refused := errors.AsType[*gatewayrpc.Error](err); refused {
			made.Status = refusal.Status
		} else {
			Expect(err).NotTo(HaveOccurred())
		}
		x.Steps = append(x.Steps, made)
		w.WriteHeader(made.Status)
		_, _ = io.WriteString(w, answer)
	}))
	DeferCleanup(tap.Close)
	dir := GinkgoT().TempDir()
	Expect(os.WriteFile(dir+"/token", []byte(a.token), 0o600)).To(Succeed())
	Expect(os.WriteFile(dir+"/ca", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tap.Certificate().Raw}), 0o600)).To(Succeed())
	return gatewayrpc.NewClient(tap.URL, dir+"/token", dir+"/ca")
}

// storedObjects returns a run and its archive's ConfigMaps by name. The parts are cut smaller than the
// gateway cuts them, or it would take a megabyte to have several.
func storedObjects(run *v1alpha1.AgentRun) map[string]any {
	objects, outputs := map[string]any{run.Name: run}, run.Status.Outputs
	Expect(outputs.ConfigMaps).To(HaveLen(1))
	whole := fetch(&corev1.ConfigMap{ObjectMeta: named(outputs.ConfigMaps[0])})
	run.ManagedFields, whole.ManagedFields, outputs.ConfigMaps = nil, nil, nil
	for piece := range slices.Chunk(whole.BinaryData[v1alpha1.OutputPartKey], 500) {
		part := whole.DeepCopy()
		part.Name, part.BinaryData[v1alpha1.OutputPartKey] = fmt.Sprint(whole.Name, len(outputs.ConfigMaps)), piece
		objects[part.Name], outputs.ConfigMaps = part, append(outputs.ConfigMaps, part.Name)
	}
	Expect(len(outputs.ConfigMaps)).To(BeNumerically(">", 1))
	return objects
}

var _ = It("Compatibility: the gateway records an exchange with today's client, and what it stores", func() {
	x := &exchange{AgentHeader: gatewayrpc.AgentHeader, Audience: gatewayrpc.Audience, Manifests: []string{
		policyYAML("candidate", "enforcement: Audit"),
		policyYAML("recorded", "profile: coding, gating: {default: approve}"),
		runYAML("recorded", task+`, policyRef: {name: recorded}, deps: {region: eu}, workspace: {git: {url: "https://git.example.com/app.git"}}`),
	}}
	a := x.begin()
	c := tapped(a, x)
	meanwhile := func(args ...string) {
		GinkgoHelper()
		Expect(kubectl("", args...)).Error().NotTo(HaveOccurred())
		x.Steps = append(x.Steps, step{Kubectl: args})
	}
	sync := func(revision string) gatewayrpc.Assignment {
		GinkgoHelper()
		assignment, _, err := c.Sync(ctx, gatewayrpc.Sync{Revision: revision})
		Expect(err).NotTo(HaveOccurred())
		return assignment
	}
	const commit = "0123456789abcdef0123456789abcdef01234567"
	usage := v1alpha1.Usage{
		Turns: 2, ToolCalls: 3, InputTokens: 100, CachedInputTokens: 40, CacheWriteInputTokens: 10, OutputTokens: 20,
		Spending: v1alpha1.Spending{PartialCost: "0.0005", UnpricedTurns: 1},
		Verdicts: v1alpha1.Verdicts{Allow: 1, Approve: 1, Block: 1}, ModelErrors: v1alpha1.ModelErrors{Unavailable: 1},
	}
	byRule := []v1alpha1.RuleVerdicts{{Policy: "ToolPolicy/recorded", Verdicts: usage.Verdicts}}

	Expect(c.Start(ctx, started)).To(Succeed())
	first := sync("")
	Expect(c.Progress(ctx, gatewayrpc.Progress{
		Usage: usage, VerdictsByRule: byRule, Commit: commit, JournalBytes: 100,
		Waiting: gatewayrpc.Cause{Reason: v1alpha1.ReasonAPIKeyRefused, Message: "Mend the key."},
		Warning: gatewayrpc.Cause{Reason: v1alpha1.ReasonModelFallback, Message: "Another model took over."},
	})).To(Succeed())
	meanwhile("patch", "agentrun", "recorded", "--type=merge", `-p={"spec": {"limits": {"turns": 9}}}`)
	second := sync(first.Revision)

	args := tool.Args{"path": "notes.txt", "content": "hello"}
	asked, err := c.Ask(ctx, gatewayrpc.Ask{
		Number: 1, Nonce: "nonce", CallID: "1.1", Tool: "write_file", Args: args, ResolvedPath: "notes.txt", Reason: "ToolPolicy/recorded gating.default",
		Timeout: time.Hour, Preview: "+hello", RunScope: "later writes", Approvers: &v1alpha1.Approvers{Users: []string{"alice"}}, NoSelfApproval: true,
		Rehearsal: &v1alpha1.Rehearsal{Completed: true, Message: "It ended.", Created: []string{"notes.txt"}},
	})
	Expect(err).NotTo(HaveOccurred())
	meanwhile("patch", "approval", asked.Name, "--as=alice", "--as-group=system:masters", "--type=merge",
		`-p={"spec": {"decision": "approve", "scope": "run", "comment": "Go.", "editedArguments": {"path": "out/a", "content": "hello"}}}`)
	ref := gatewayrpc.ApprovalRef{Number: 1, Nonce: "nonce", Digest: tool.Digest(args)}
	Expect(c.Await(ctx, ref)).To(HaveField("DecidedBy", "alice"))
	ref.UID, ref.Claimant = asked.UID, "first"
	Expect(c.Claim(ctx, ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
	ref.Claimant = "second"
	Expect(c.Claim(ctx, ref)).Error().To(beRefusedWith(gatewayrpc.StatusRefused, ""))
	ref.Number = 2
	Expect(c.Await(ctx, ref)).To(HaveField("Phase", gatewayrpc.ApprovalDeleted))

	meanwhile("delete", "toolpolicy", "recorded", "--wait=false")
	Expect(sync(second.Revision).Hold).NotTo(BeEmpty())
	usage.Turns++
	Expect(c.Finish(ctx, gatewayrpc.Finish{
		Phase: v1alpha1.RunSucceeded, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonCompleted, Message: "It ended."}, Output: "Done.",
		Usage: usage, VerdictsByRule: byRule, Result: json.RawMessage(`{"count":3}`), Commit: commit, JournalBytes: 200, Archive: compat.Newest("archive.tar.gz"),
	})).To(Succeed())
	Expect(c.Start(ctx, started)).To(beRefusedWith(gatewayrpc.StatusDismissed, ""))

	x.Outcome = outcomeOf(a.run)
	compat.RecordYAML("gateway.yaml", x)
	compat.RecordYAML("stored.yaml", storedObjects(fetch(a.run)))
})
