package integrations_test

import (
	"context"
	"os"
	"regexp"
	"time"

	"github.com/fluxcd/pkg/ssa"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// healthTimeout is a Kustomization's timeout. No spec should reach it.
const healthTimeout = 3 * time.Minute

var failFast = MatchError(ContainSubstring("failed early due to stalled resources"))

func commit(manifests ...string) kustomization {
	GinkgoHelper()
	cluster, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	return newKustomization(cluster, manifests...)
}

// expectWaitFor commits an object that has to wait for a reason, and then mends the cause. Flux must see it through.
func expectWaitFor(ctx context.Context, kind, spec, reason string, mend func()) {
	GinkgoHelper()
	k := commit(manifest(kind, "run", spec))
	Expect(k.apply(ctx)).Error().NotTo(HaveOccurred())
	Eventually(statusOf(kind + "/run")).Should(haveReason(reason))
	Expect(k.reconcile(ctx, time.Second)).To(MatchError(ContainSubstring("timeout waiting for")))
	mend()
	Expect(k.reconcile(ctx, healthTimeout)).To(Succeed())
	Expect(statusOf(kind + "/run")()).To(haveReason("Completed"))
}

var _ = Describe("Flux waits for", func() {
	It("a run whose policy comes after it", func(ctx context.Context) {
		expectWaitFor(ctx, "AgentRun", task("quick")+", policyRef: {name: late}", "PolicyNotFound", func() {
			apply(manifest("ToolPolicy", "late", ""))
		})
	})

	It("a run whose Secret comes after it", func(ctx context.Context) {
		expectWaitFor(ctx, "AgentRun", taskServedIn(modelNamespace, "quick", "apiKeySecretRef: {name: late, key: key}"), "SecretNotFound", func() {
			kubectl("create", "secret", "generic", "late", "--from-literal=key=any")
		})
	})

	It("a run whose ConfigMap comes after it", func(ctx context.Context) {
		expectWaitFor(ctx, "AgentRun", task("quick")+", workspace: {configMaps: [{name: late}]}", "ConfigMapNotFound", func() {
			kubectl("create", "configmap", "late", "--from-literal=a=b")
		})
	})

	It("a run whose quota is raised after it", func(ctx context.Context) {
		kubectl("create", "quota", "pods", "--hard=pods=0")
		expectWaitFor(ctx, "AgentRun", task("quick"), "QuotaExceeded", func() {
			kubectl("patch", "quota", "pods", "-p", `{"spec": {"hard": {"pods": "1"}}}`)
		})
	})

	It("a run whose node comes after it", func(ctx context.Context) {
		expectWaitFor(ctx, "AgentRun", task("quick")+", pod: {nodeSelector: {"+namespace+": here}}", "Unschedulable", func() {
			kubectl("label", "nodes", "--all", namespace+"=here")
		})
	})

	It("a run whose model's server starts after it", func(ctx context.Context) {
		kubectl("create", "service", "clusterip", "scripted-model", "--tcp=8080", "--save-config")
		expectWaitFor(ctx, "AgentRun", taskServedIn(namespace, "quick", ""), "ModelUnavailable", func() { startModel(namespace) })
	})

	It("a run whose MCP server starts after it", func(ctx context.Context) {
		// The server's pod waits for the ConfigMap with its source.
		kubectl("apply", "-f", root+"test/e2e/testdata/mcp/server.yaml")
		apply(manifest("ToolPolicy", "mcp", `mcpServers: [{name: s, url: "http://mcp.`+namespace+`.svc.cluster.local:8080/"}]`))
		expectWaitFor(ctx, "AgentRun", task("quick")+", policyRef: {name: mcp}", "MCPUnavailable", func() {
			kubectl("create", "configmap", "mcp-server", "--from-file="+root+"internal/dispatch/mcp/mcptest/server.py")
		})
	})

	It("a batch whose items come after it", func(ctx context.Context) {
		spec := "itemsFrom: {configMapKeyRef: {name: late, key: items.json}}, template: {spec: {" + task("quick") + "}}"
		expectWaitFor(ctx, "AgentBatch", spec, "ConfigMapNotFound", func() {
			kubectl("create", "configmap", "late", `--from-literal=items.json=[{"name": "a"}]`)
		})
	})
})

var _ = It("Flux fails before its timeout on a run that needs a person", func(ctx context.Context) {
	Expect(commit(manifest("AgentRun", "run", task("quick")+", policyRef: {name: absent}")).reconcile(ctx, healthTimeout)).To(failFast)
	Expect(theRun()).To(And(HaveField("Phase", "Pending"), haveReason("PolicyNotFound")))
})

var _ = Describe("Flux's apply policy", func() {
	runUnder := func(policy, model string) kustomization {
		return commit(manifest("AgentRun", "run, annotations: {"+fluxGroup+"/ssa: "+policy+"}", task(model)))
	}
	patchRun := func(field string) {
		kubectl("patch", "agentrun", "run", "--type", "merge", "-p", `{"spec": {"`+field+`": true}}`)
	}
	suspend := func() string { return kubectl("get", "agentrun", "run", "-o", "jsonpath={.spec.suspend}") }

	Context("that the manual advises", func() {
		var advised string
		BeforeEach(func() {
			manual, err := os.ReadFile(root + "docs/tasks/gitops.md")
			Expect(err).NotTo(HaveOccurred())
			mentions := regexp.MustCompile(fluxGroup+`/ssa: (\w+)`).FindAllStringSubmatch(string(manual), -1)
			Expect(mentions).To(HaveLen(1))
			advised = mentions[0][1]
		})

		It("reports a failed run at every reconcile", func(ctx context.Context) {
			k := runUnder(advised, "broken")
			Expect(k.reconcile(ctx, healthTimeout)).To(failFast)
			Expect(k.reconcile(ctx, healthTimeout)).To(failFast)
			Expect(theRun()).To(And(haveReason("ModelError"), HaveField("Attempts", 1)))
		})

		It("keeps what a person patches", func(ctx context.Context) {
			k := runUnder(advised, "slow")
			Expect(k.apply(ctx)).Error().NotTo(HaveOccurred())
			patchRun("suspend")
			Expect(k.apply(ctx)).To(HaveField("Entries", ConsistOf(HaveField("Action", ssa.UnchangedAction))))
			Expect(suspend()).To(Equal("true"))
			patchRun("cancel")
			Expect(k.reconcile(ctx, healthTimeout)).To(Succeed())
			Expect(theRun()).To(haveReason("Cancelled"))
		})
	})

	It("IfNotPresent hides a failed run from the second reconcile on", func(ctx context.Context) {
		k := runUnder("IfNotPresent", "broken")
		Expect(k.reconcile(ctx, healthTimeout)).To(failFast)
		Expect(k.reconcile(ctx, healthTimeout)).To(Succeed())
	})

	It("Override, the default, undoes a suspension and cannot be applied after a cancellation", func(ctx context.Context) {
		k := runUnder("Override", "slow")
		Expect(k.apply(ctx)).Error().NotTo(HaveOccurred())
		patchRun("suspend")
		Expect(k.apply(ctx)).Error().NotTo(HaveOccurred())
		Expect(suspend()).To(BeEmpty())
		patchRun("cancel")
		_, err := k.apply(ctx)
		Expect(err).To(MatchError(ContainSubstring("cannot be taken back")))
	})
})

var _ = It("Flux uninstalls config/default, and keeps the CRDs and the namespace", func(ctx context.Context) {
	// The local cluster already has an installation.
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	cluster, err := env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)

	k := newKustomization(cluster, kubectl("kustomize", root+"config/default"))
	Expect(k.apply(ctx)).Error().NotTo(HaveOccurred())
	changes, err := k.prune(ctx)
	Expect(err).NotTo(HaveOccurred())
	kinds := map[ssa.Action][]string{}
	for _, change := range changes.Entries {
		kinds[change.Action] = append(kinds[change.Action], change.ObjMetadata.GroupKind.Kind)
	}
	Expect(kinds[ssa.SkippedAction]).To(ContainElements("CustomResourceDefinition", "Namespace"))
	Expect(kinds[ssa.DeletedAction]).To(And(
		ContainElements("Deployment", "ValidatingWebhookConfiguration"), Not(ContainElement(BeElementOf("CustomResourceDefinition", "Namespace")))))
})
