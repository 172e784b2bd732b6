package e2e_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// listen is a Python program. The kernel completes connections to its ports without its help.
const listen = "import socket, time; servers = [socket.create_server(('', port)) for port in (4318, 5353, 9000)]; time.sleep(3600)"

// startListener starts a pod that listens, and returns its address.
func startListener(namespace, name, node string) string {
	GinkgoHelper()
	kubectl("-n", namespace, "wait", "--for=create", "serviceaccount/default")
	kubectlWith(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: {
		nodeName: %[2]s, terminationGracePeriodSeconds: 0, containers: [{name: listener, image: "gatehouse.local/agent:dev", command: [python3, -c, %[3]q],
		securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}}`,
		name, node, listen), "-n", namespace, "apply", "-f", "-")
	kubectl("-n", namespace, "wait", "pod", name, "--for=condition=Ready", "--timeout=90s")
	return get[corev1.Pod]("-n", namespace, "pod", name).Status.PodIP
}

// managerPorts returns the addresses of these ports on each replica.
func managerPorts(names ...string) (addresses []string) {
	GinkgoHelper()
	for _, pod := range managerPods() {
		for _, port := range pod.Spec.Containers[0].Ports {
			if slices.Contains(names, port.Name) {
				addresses = append(addresses, fmt.Sprintf("%s:%d", pod.Status.PodIP, port.ContainerPort))
			}
		}
	}
	Expect(addresses).To(HaveLen(2 * len(names)))
	return addresses
}

// connections are those that a container may and may not open under the policies.
type connections struct {
	// from holds the arguments with which kubectl exec finds the container.
	from               []string
	allowed, forbidden []string
}

// expect tries every connection. The allowed ones must be open, and the forbidden ones must have the outcome given.
func (c connections) expect(ifForbidden string) {
	GinkgoHelper()
	program, err := os.ReadFile("testdata/twonodes/connect.py")
	Expect(err).NotTo(HaveOccurred())
	want := map[string]string{}
	for _, address := range c.allowed {
		want[address] = "open"
	}
	for _, address := range c.forbidden {
		want[address] = ifForbidden
	}
	command := slices.Concat([]string{"exec", "--stdin"}, c.from, []string{"--", "python3", "-"}, slices.Collect(maps.Keys(want)))
	Eventually(func(g Gomega) {
		out, err := tryKubectl(string(program), command...)
		g.Expect(err).NotTo(HaveOccurred(), out)
		g.Expect(*decode[map[string]string](out)).To(Equal(want))
	}).Should(Succeed(), "from %s", c.from)
}

var _ = Describe("The chart's NetworkPolicies", twoNodes, func() {
	BeforeEach(useTwoNodes)

	It("let runs, webhooks, approvals and proofs work, and drop every other connection", func() {
		runs := []*run{newRun(write("a", "x")).selecting(firstNode).start(), newRun(write("a", "x")).selecting(secondNode).start()}
		kubectl("create", "namespace", "openshift-dns")
		DeferCleanup(func() { kubectl("delete", "namespace", "openshift-dns", "--wait=false") })
		openShiftDNS := startListener("openshift-dns", "dns", firstNode)
		bystander := startListener(namespace, "bystander", secondNode)
		startListener(namespace, "scraper", firstNode)
		var intoRuns []string
		for _, r := range runs {
			r.asks()
			kubectl("exec", r.pod(), "-c", "agent", "--", "bash", "-c", `python3 -c "$0" &>/dev/null &`, listen)
			intoRuns = append(intoRuns, get[corev1.Pod]("pod", r.pod()).Status.PodIP+":9000")
		}

		const apiServer, service = "kubernetes.default.svc:443", "gatehouse." + systemNamespace + ".svc"
		controlPlane := []string{apiServer, "10.244.0.1:6443", "10.244.0.1:10250", "10.245.0.1:10250"}
		tryAll := func(ifForbidden string) {
			GinkgoHelper()
			// The manager's image has no shell.
			manager := managerPods()[0].Name
			kubectl("-n", systemNamespace, "debug", manager, "--container=probe", "--profile=restricted", "--image=gatehouse.local/agent:dev",
				"--", "bash", "-c", "trap exit TERM; sleep 3600 & wait")
			all := []connections{{
				from:      []string{"bystander"},
				allowed:   managerPorts("webhooks", "health"),
				forbidden: slices.Concat(intoRuns, managerPorts("gateway", "metrics"), []string{service + ":8443", service + ":8080"}),
			}, {
				from:      []string{"scraper"},
				allowed:   append(managerPorts("metrics"), service+":8080"),
				forbidden: slices.Concat(intoRuns, managerPorts("gateway")),
			}, {
				from:      []string{"-n", systemNamespace, manager, "-c", "probe"},
				allowed:   []string{apiServer, bystander + ":4318", openShiftDNS + ":5353"},
				forbidden: append([]string{bystander + ":9000", bystander + ":5353"}, intoRuns...),
			}}
			for i, r := range runs {
				all = append(all, connections{
					from:    []string{r.pod(), "-c", "agent"},
					allowed: append(managerPorts("gateway"), service+":8443", "scripted-model."+modelNamespace+":8080", openShiftDNS+":5353"),
					forbidden: slices.Concat(controlPlane, managerPorts("webhooks", "health", "metrics"),
						[]string{service + ":443", intoRuns[1-i], bystander + ":9000", bystander + ":5353", openShiftDNS + ":9000"}),
				})
			}
			for _, c := range all {
				c.expect(ifForbidden)
			}
		}

		By("finding every connection open without the policies")
		tryAll("open")

		By("turning the policies on, with new replicas that start under them")
		apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: model}, spec: {
			podSelector: {matchExpressions: [{key: gatehouse.dev/run, operator: Exists}]}, policyTypes: [Egress],
			egress: [{ports: [{port: 8080}], to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + modelNamespace + `}}}]}]}}`)
		values := filepath.Join(GinkgoT().TempDir(), "values.yaml")
		// This cluster's DNS runs on the first node, and not in a pod.
		Expect(os.WriteFile(values, []byte(`{tracing: {endpoint: "http://`+bystander+`:4318", secretName: traces}, networkPolicy: {
			enabled: true, runNamespaces: [`+namespace+`], dns: [{ipBlock: {cidr: 10.244.0.1/32}}],
			metricsFrom: [{namespaceSelector: {}, podSelector: {matchLabels: {app: scraper}}}]}}`), 0o600)).To(Succeed())
		upgradeChart("--values", values)
		tryAll("dropped")

		By("proving the nodes again, and taking old and new runs through an approval")
		kubectl("annotate", "node", firstNode, secondNode, nodes.Annotation+"-")
		awaitProvedNodes()
		Expect(refusal(policyManifest("typo", "{gating: {rules: [{tools: [writ_file], action: block}]}}"), "apply", "-f", "-")).To(
			ContainSubstring("unknown tool"), "only the webhook knows the tools")
		runs = append(runs, newRun(write("a", "x")).selecting(firstNode).start(), newRun(write("a", "x")).selecting(secondNode).start())
		for _, r := range runs {
			approve(r.asks())
		}
		for _, r := range runs {
			Expect(r.succeeds().files()).To(HaveKeyWithValue("a", "x"))
		}
	})
})
