// Package model_test has a real model, behind real servers, do runs on the local cluster. The model is small and
// often wrong, so the specs assert only what must hold for any model, and report how often it did the job.
package model_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const root = "../../"

var runs = flag.Int("runs", 1, "how often the job is run over each API of each server")

// namespace is that of the running spec.
var namespace string

func TestModel(t *testing.T) {
	if *runs < 1 {
		t.Fatalf("-runs is %d; give 1 or more", *runs)
	}
	RegisterFailHandler(Fail)
	RunSpecs(t, "A real model")
}

var _ = BeforeSuite(func() {
	Expect(root+".cluster/kubeconfig").To(BeAnExistingFile(), "run this with: make test-model")
})

var _ = BeforeEach(func() {
	namespace = strings.TrimSpace(command("{apiVersion: v1, kind: Namespace, metadata: {generateName: model-, labels: {pod-security.kubernetes.io/enforce: restricted}}}",
		root+".cluster/bin/kubectl", "--kubeconfig", root+".cluster/kubeconfig", "create", "-f", "-", "-o", "jsonpath={.metadata.name}"))
	DeferCleanup(func() { kubectl("", "delete", "namespace", namespace, "--wait=false") })
	kubectl("", "apply", "-f", root+"hack/model/policy.yaml")
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		GinkgoWriter.Println(kubectl("", "get", "gatehouse,pods,events"))
	}
})

// serve starts a model server until the calling container of specs ends, and returns its base URL.
func serve(server string) string {
	GinkgoHelper()
	DeferCleanup(func() { command("", root+"hack/model/server.sh", "stop") })
	return strings.TrimSpace(command("", root+"hack/model/server.sh", server))
}

// command returns the standard output of a program, which must succeed.
func command(input, program string, args ...string) string {
	GinkgoHelper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%s %s: %s", program, args, &stderr)
	return string(out)
}

func kubectl(input string, args ...string) string {
	GinkgoHelper()
	return command(input, root+".cluster/bin/kubectl", append([]string{"--kubeconfig", root + ".cluster/kubeconfig", "-n", namespace}, args...)...)
}

func get[T any](kind, name string) *T {
	GinkgoHelper()
	object := new(T)
	Expect(json.Unmarshal([]byte(kubectl("", "get", kind, name, "-o", "json")), object)).To(Succeed())
	return object
}
