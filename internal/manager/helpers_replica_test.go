package manager_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

const loopback = "127.0.0.1"

// debugLog holds what the controllers of all replicas have logged.
var debugLog = gbytes.NewBuffer()

// auditLog holds the audit lines of all replicas.
var auditLog = gbytes.NewBuffer()

// replica is one manager. It keeps its ports when it is started again.
type replica struct {
	options manager.Options
	cluster *rest.Config // nil is managerConfig
	cancel  context.CancelFunc
	ended   chan error
}

func newReplica() *replica {
	var ports [3]int
	for i := range ports {
		listener, err := net.Listen("tcp", loopback+":0")
		Expect(err).NotTo(HaveOccurred())
		defer func() { Expect(listener.Close()).To(Succeed()) }()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return &replica{options: manager.Options{
		Namespace: systemNamespace, Name: release, Host: loopback, ListenHost: loopback,
		WebhookPort: ports[0], GatewayPort: ports[1], HealthAddress: fmt.Sprintf("%s:%d", loopback, ports[2]), MetricsAddress: "0",
		Prices: installedPrices, Debug: true, DebugOutput: io.MultiWriter(debugLog, GinkgoWriter), AuditOutput: auditLog,
		Pods: podspec.Config{Image: "agent:test", SeccompProfile: nodeprofile.SeccompPath, AppArmorProfile: nodeprofile.AppArmorName},
	}}
}

// start returns once the replica is ready.
func (r *replica) start() {
	GinkgoHelper()
	r.launch()
	Eventually(r.probe).WithArguments("/readyz").Should(Equal(http.StatusOK))
}

// launch starts the replica, unless it is running.
func (r *replica) launch() {
	if r.cancel != nil {
		return
	}
	running, cancel := context.WithCancel(context.Background())
	r.cancel, r.ended = cancel, make(chan error, 1)
	go func() { r.ended <- manager.Run(running, cmp.Or(r.cluster, managerConfig), r.options) }()
}

func (r *replica) stop() {
	GinkgoHelper()
	if r.cancel != nil {
		r.cancel()
		r.cancel = nil
		Eventually(r.ended).Should(Receive(Succeed()))
	}
}

func (r *replica) probe(path string) (int, error) {
	if len(r.ended) > 0 {
		r.cancel = nil
		return 0, StopTrying("the manager has stopped").Wrap(<-r.ended)
	}
	response, err := http.Get("http://" + r.options.HealthAddress + path)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func (r *replica) gatewayURL() string {
	return fmt.Sprintf("https://%s:%d", loopback, r.options.GatewayPort)
}

// webhookConfigurations are the chart's, without certificates.
var webhookConfigurations []*unstructured.Unstructured

// pointAt replaces the Service in a webhook configuration by the address of a replica.
func pointAt(r *replica, configuration *unstructured.Unstructured) *unstructured.Unstructured {
	for _, item := range configuration.Object["webhooks"].([]any) {
		webhook := item.(map[string]any)
		path, _, err := unstructured.NestedString(webhook, "clientConfig", "service", "path")
		Expect(err).NotTo(HaveOccurred())
		webhook["clientConfig"] = map[string]any{"url": fmt.Sprintf("https://%s:%d%s", loopback, r.options.WebhookPort, path)}
	}
	return configuration
}

func installWebhooks() {
	for _, configuration := range webhookConfigurations {
		Expect(client.IgnoreAlreadyExists(admin.Create(ctx, configuration.DeepCopy()))).To(Succeed())
	}
}

// awaitWebhooks waits until the API server calls the webhooks and trusts them.
func awaitWebhooks() {
	GinkgoHelper()
	expectWebhooksToTrust(Not(BeEmpty()))
	Eventually(tryRun).WithArguments(`model: {name: "custom:test"}`).Should(failWith("write the task"))
	Eventually(tryRun).WithArguments(task).Should(Succeed())
}

func expectWebhooksToTrust(bundle types.GomegaMatcher) {
	GinkgoHelper()
	ours, trusting := metav1.ObjectMeta{Name: release}, HaveField("Webhooks", HaveEach(HaveField("ClientConfig.CABundle", bundle)))
	Eventually(current(&admissionv1.MutatingWebhookConfiguration{ObjectMeta: ours})).Should(trusting)
	Eventually(current(&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: ours})).Should(trusting)
}

// removeWebhooks takes the webhooks away until the end of the spec.
func removeWebhooks() {
	GinkgoHelper()
	DeferCleanup(func() {
		installWebhooks()
		awaitWebhooks()
	})
	for _, configuration := range webhookConfigurations {
		Expect(admin.Delete(ctx, configuration.DeepCopy())).To(Succeed())
	}
	Eventually(tryRun).WithArguments(`prompt: Work., model: {name: "unknown:test"}`).Should(Succeed())
}

// tryRun sends a run through admission, and stores nothing.
func tryRun(spec string) error {
	run := parse(runYAML("probe", spec))
	run.SetNamespace(systemNamespace)
	return admin.Create(ctx, run, client.DryRunAll)
}
