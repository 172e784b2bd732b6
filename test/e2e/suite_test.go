// Package e2e_test uses Gatehouse as its users do: with kubectl, on the local cluster's real pods, in
// namespaces that enforce Pod Security "restricted". Only the model is a stand-in.
//
// Specs run in parallel. One that changes the node, the managers or the chart's values must be Serial.
package e2e_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

const (
	root            = "../../"
	systemNamespace = "gatehouse-system"
	apiKey          = "sk-e2e-0123456789abcdef"
)

// modelNamespace holds the scripted model. Each spec has a namespace of its own.
var modelNamespace, namespace string

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	// Most polls start kubectl, which takes the CPU from the pods that they wait for.
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	RunSpecs(t, "End to end")
}

var _ = SynchronizedBeforeSuite(func() []byte {
	Expect(root+".cluster/kubeconfig").To(BeAnExistingFile(), "first run: make cluster-up deploy")
	modelNamespace = newNamespace()
	kubectl("-n", modelNamespace, "apply", "-f", root+"hack/scriptedmodel/deployment.yaml")
	kubectl("-n", modelNamespace, "rollout", "status", "deployment/scripted-model", "--timeout=2m")
	return []byte(modelNamespace)
}, func(shared []byte) { modelNamespace = string(shared) })

var _ = BeforeEach(func() {
	namespace = newNamespace()
	createSecret("llm", "apiKey", apiKey)
	kubectl("apply", "-f", root+"config/samples/secure-assistant.yaml")
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		for _, args := range [][]string{{"get", "gatehouse,pods,events"}, {"logs", "-l", "gatehouse.dev/run", "--all-containers", "--tail=30"}} {
			out, _ := tryKubectl("", args...)
			GinkgoWriter.Println(out)
		}
	}
})

func newNamespace() string {
	GinkgoHelper()
	name := "e2e-" + randomName()
	apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	DeferCleanup(func() { kubectl("delete", "namespace", name, "--wait=false") })
	return name
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }

// tryKubectl runs kubectl in the spec's namespace, unless args name another.
func tryKubectl(input string, args ...string) (string, error) {
	return try(input, root+".cluster/bin/kubectl", append([]string{"--kubeconfig", root + ".cluster/kubeconfig", "-n", namespace}, args...)...)
}

// try returns a program's standard output, or both of its streams if it fails.
func try(input, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return string(out) + stderr.String(), err
	}
	return string(out), nil
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return kubectlWith("", args...)
}

func kubectlWith(input string, args ...string) string {
	GinkgoHelper()
	out, err := tryKubectl(input, args...)
	Expect(err).NotTo(HaveOccurred(), "kubectl %s: %s", args, out)
	return out
}

// refusal runs a kubectl command that must fail, and returns what it says.
func refusal(input string, args ...string) string {
	GinkgoHelper()
	out, err := tryKubectl(input, args...)
	Expect(err).To(HaveOccurred(), "kubectl %s: %s", args, out)
	return out
}

func apply(manifest string) {
	GinkgoHelper()
	kubectlWith(manifest, "apply", "-f", "-")
}

func toYAML(value any) string {
	GinkgoHelper()
	out, err := yaml.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(out)
}

func get[T any](args ...string) *T {
	GinkgoHelper()
	return decode[T](kubectl(append([]string{"get", "-o", "json"}, args...)...))
}

// decode takes JSON, or nothing for an object that was not found.
func decode[T any](printed string) *T {
	GinkgoHelper()
	object := new(T)
	Expect(json.Unmarshal([]byte(cmp.Or(printed, "{}")), object)).To(Succeed())
	return object
}

func createSecret(name, key, value string) {
	GinkgoHelper()
	apply(toYAML(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": name}, "stringData": map[string]any{key: value},
	}))
}

func applyPolicy(name, spec string) {
	GinkgoHelper()
	apply(policyManifest(name, spec))
}

func policyManifest(name, spec string) string {
	return "{apiVersion: gatehouse.dev/v1alpha1, kind: ToolPolicy, metadata: {name: " + name + "}, spec: " + spec + "}"
}

// reconfigure changes the chart's values for the rest of the spec.
func reconfigure(values ...string) {
	GinkgoHelper()
	upgradeChart("--set", strings.Join(values, ","))
}

// upgradeChart is like reconfigure, but takes Helm's flags.
func upgradeChart(flags ...string) {
	GinkgoHelper()
	Expect(CurrentSpecReport().IsSerial).To(BeTrue(), "a spec that changes the chart's values must be Serial")
	helm := func(args ...string) {
		args = append([]string{"helm", "--kubeconfig", root + ".cluster/kubeconfig", "-n", systemNamespace}, args...)
		out, err := try("", root+"hack/tool.sh", args...)
		Expect(err).NotTo(HaveOccurred(), out)
		awaitManagers()
	}
	DeferCleanup(func() { helm("rollback", "gatehouse") })
	helm(append([]string{"upgrade", "gatehouse", root + "charts/gatehouse", "--reuse-values"}, flags...)...)
}

// awaitManagers returns once both replicas are current and ready, and no older one is left.
func awaitManagers() {
	GinkgoHelper()
	kubectl("-n", systemNamespace, "rollout", "status", "deployment/gatehouse", "--timeout=2m")
	Eventually(func() string {
		return kubectl("-n", systemNamespace, "get", "pods", "-l", "app.kubernetes.io/component=manager",
			"-o", "jsonpath={.items[*].status.containerStatuses[0].ready}")
	}).Should(Equal("true true"))
}
