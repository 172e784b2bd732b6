// Package integrations_test has the real Kueue queue runs on the local cluster, and Flux's library apply them. It is a
// module of its own, so that Gatehouse depends on neither.
package integrations_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	root       = "../../"
	kubeconfig = root + ".cluster/kubeconfig"
)

// modelNamespace holds the scripted model. Each spec has a namespace of its own.
var modelNamespace, namespace string

func TestIntegrations(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	RunSpecs(t, "Integrations")
}

var _ = BeforeSuite(func() {
	Expect(kubeconfig).To(BeAnExistingFile(), "run this with: make test-integrations")
	modelNamespace = newNamespace()
	startModel(modelNamespace)
	kubectl("-n", modelNamespace, "rollout", "status", "deployment/scripted-model", "--timeout=2m")
})

var _ = BeforeEach(func() { namespace = newNamespace() })

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		GinkgoWriter.Println(kubectl("get", "gatehouse,workloads,pods,events"))
	}
})

func newNamespace() string {
	GinkgoHelper()
	name := "integrations-" + strings.ToLower(rand.Text()[:8])
	apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	DeferCleanup(func() { kubectl("delete", "namespace", name, "--wait=false") })
	return name
}

// startModel serves three models: quick answers at once, slow takes longer than any spec, and broken fails its run.
func startModel(in string) {
	GinkgoHelper()
	kubectl("-n", in, "create", "configmap", "scripts", "--from-literal=quick.yaml=turns: [{say: done}]",
		"--from-literal=slow.yaml=turns: [{say: done, delay: 1h}]", "--from-literal=broken.yaml=turns: [{fail: {status: 400}}]")
	kubectl("-n", in, "apply", "-f", root+"hack/scriptedmodel/deployment.yaml")
}

// task returns the fields of a run's spec that give it one of those models.
func task(model string) string { return taskServedIn(modelNamespace, model, "") }

func taskServedIn(in, model, modelFields string) string {
	return fmt.Sprintf(`prompt: Work., model: {name: "custom:%s", baseURL: "http://scripted-model.%s:8080/v1", %s}`, model, in, modelFields)
}

// manifest returns an object of Gatehouse. More metadata may follow the name.
func manifest(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: gatehouse.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", kind, name, spec)
}

// kubectl runs in the spec's namespace, unless args name another.
func kubectl(args ...string) string {
	GinkgoHelper()
	return kubectlWith("", args...)
}

func kubectlWith(input string, args ...string) string {
	GinkgoHelper()
	var stderr strings.Builder
	cmd := exec.Command(root+".cluster/bin/kubectl", append([]string{"--kubeconfig", kubeconfig, "-n", namespace}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "kubectl %s: %s", args, &stderr)
	return string(out)
}

func apply(manifests string) {
	GinkgoHelper()
	kubectlWith("---\n"+manifests, "apply", "-f", "-")
}

// status is what the specs read of a run or a batch.
type status struct {
	Phase, Reason, Message string
	Attempts, Restarts     int
	Conditions             []metav1.Condition
}

// statusOf returns a function that reads the status of an object, given as KIND/NAME.
func statusOf(object string) func() status {
	return func() status {
		GinkgoHelper()
		var read struct{ Status status }
		Expect(json.Unmarshal([]byte(kubectl("get", object, "-o", "json")), &read)).To(Succeed())
		if c := meta.FindStatusCondition(read.Status.Conditions, "Succeeded"); c != nil {
			read.Status.Reason, read.Status.Message = c.Reason, c.Message
		}
		return read.Status
	}
}

// theRun reads the status of the run that has the name "run".
var theRun = statusOf("agentrun/run")

func haveReason(reason string) types.GomegaMatcher { return HaveField("Reason", reason) }
