// The suite serves the real console against a real API server that holds what the chart installs. The manager's webhooks
// run and its controllers do not, so admission is real and a seeded status stays as it is.
//
// A spec seeds objects (fixture_seed_test.go), makes a person (fixture_person_test.go), and uses the console as that
// person, over HTTP (fixture_http_test.go) or in Chromium (browser_test.go).
package console_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/controllers/agentschedule"
	"gatehouse.dev/gatehouse/internal/manager/access"
	"gatehouse.dev/gatehouse/internal/manager/webhook"
)

const (
	root            = "../.."
	systemNamespace = "gatehouse-system"
	managerUser     = "system:serviceaccount:gatehouse-system:gatehouse"
)

var (
	adminConfig *rest.Config
	// RBAC denies admin nothing. manager is the manager's account, which alone may create Approvals.
	admin, manager client.Client

	// ctx and namespace are those of the running spec. Specs run one at a time.
	ctx       context.Context
	namespace string
)

func TestConsole(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	RunSpecs(t, "Console")
}

var _ = BeforeSuite(func() {
	ctx = context.Background()
	ctrl.SetLogger(GinkgoLogr)
	klog.SetLogger(GinkgoLogr)
	Expect(v1alpha1.AddToScheme(scheme.Scheme)).To(Succeed())
	startAPIServer()
	webhooks := http.NewServeMux()
	server := httptest.NewTLSServer(webhooks)
	DeferCleanup(server.Close)
	installChart(server)
	manager = clientAs(managerUser)
	webhook.Register(webhookserver.NewServer(webhookserver.Options{WebhookMux: webhooks}),
		webhook.Templates{APIReader: manager, ValidateTimes: agentschedule.ValidateTimes}, access.Reviewer{Client: manager}, managerUser)
	awaitAdmission()
	startKubelet()
	DeferCleanup(stopBrowser)
})

var _ = BeforeEach(func() {
	var cancel context.CancelFunc
	ctx, cancel = context.WithTimeout(context.Background(), 3*time.Minute)
	DeferCleanup(cancel)
	namespace = newNamespace()
	site = startConsole()
})

func startAPIServer() {
	env := &envtest.Environment{
		BinaryAssetsDirectory:    locate("KUBEBUILDER_ASSETS", "--envtest"),
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("enable-priority-and-fairness", "false") // It may answer a burst with 429, and a client then waits a second.
	var err error
	adminConfig, err = env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	admin, err = client.New(adminConfig, client.Options{})
	Expect(err).NotTo(HaveOccurred())
}

// installChart creates what the chart renders, and points its webhooks at a server. No controller makes pods of its workloads.
func installChart(webhooks *httptest.Server) {
	rendered := output(locate("HELM", "--path", "helm"), "template", "gatehouse", root+"/charts/gatehouse", "--namespace", systemNamespace)
	Expect(admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: systemNamespace}})).To(Succeed())
	for documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(rendered), 4096); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return
		}
		Expect(err).NotTo(HaveOccurred())
		if strings.HasSuffix(object.GetKind(), "WebhookConfiguration") {
			pointAt(webhooks, object)
		}
		if object.Object != nil {
			Expect(admin.Create(ctx, object)).To(Succeed())
		}
	}
}

func pointAt(server *httptest.Server, configuration *unstructured.Unstructured) {
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, item := range configuration.Object["webhooks"].([]any) {
		hook := item.(map[string]any)
		path, _, err := unstructured.NestedString(hook, "clientConfig", "service", "path")
		Expect(err).NotTo(HaveOccurred())
		hook["clientConfig"] = map[string]any{"url": server.URL + path, "caBundle": bundle}
	}
}

// awaitAdmission waits until the API server calls the webhooks and enforces the admission policies.
func awaitAdmission() {
	namespace = systemNamespace
	// The API server holds each create for two seconds while its CRD is new, so the probes wait together.
	var probes sync.WaitGroup
	defer probes.Wait()
	probes.Go(func() {
		defer GinkgoRecover()
		Eventually(func() (map[string]string, error) {
			run := newRun("probe")
			err := admin.Create(ctx, run, client.DryRunAll)
			return run.Annotations, err
		}).Should(HaveKey(v1alpha1.AdmittedAnnotation))
	})
	Eventually(func() error {
		return admin.Create(ctx, newApproval(newRun("probe"), "run_command", `{}`), client.DryRunAll)
	}).Should(MatchError(ContainSubstring("only the Gatehouse manager creates Approvals")))
}

// newNamespace returns another namespace. What the spec puts there is deleted at its end, so that lists of the whole
// cluster show only the running spec's objects.
func newNamespace() string {
	GinkgoHelper()
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}
	Expect(admin.Create(ctx, created)).To(Succeed())
	DeferCleanup(func() {
		for _, kind := range []client.Object{
			&v1alpha1.AgentRequest{}, &v1alpha1.AgentSchedule{}, &v1alpha1.AgentBatch{}, &v1alpha1.AgentRun{},
			&v1alpha1.Approval{}, &v1alpha1.AgentTemplate{}, &v1alpha1.ToolPolicy{},
		} {
			Expect(admin.DeleteAllOf(context.Background(), kind, client.InNamespace(created.Name))).To(Succeed())
		}
	})
	return created.Name
}

// configAs returns credentials that impersonate a user.
func configAs(user string, groups ...string) *rest.Config {
	config := rest.CopyConfig(adminConfig)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return config
}

// clientAs returns a user's Kubernetes client. With the group system:masters, RBAC denies the user nothing.
func clientAs(user string, groups ...string) client.Client {
	GinkgoHelper()
	c, err := client.New(configAs(user, groups...), client.Options{Mapper: admin.RESTMapper()}) // Sharing the mapper saves discovery.
	Expect(err).NotTo(HaveOccurred())
	return c
}

// locate returns the path in an environment variable, or else the one that hack/tool.sh prints.
func locate(variable string, args ...string) string {
	if path := os.Getenv(variable); path != "" {
		return path
	}
	return output(root+"/hack/tool.sh", args...)
}

func output(program string, args ...string) string {
	GinkgoHelper()
	command := exec.Command(program, args...)
	command.Stderr = GinkgoWriter
	printed, err := command.Output()
	Expect(err).NotTo(HaveOccurred())
	return string(bytes.TrimSpace(printed))
}
