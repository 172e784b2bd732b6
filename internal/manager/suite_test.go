package manager_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// The suite runs the real manager, as the chart's service account, against a real API server that
// holds what the chart installs. There is no kubelet and no garbage collector. Specs run one at a
// time, each in a namespace of its own.

const (
	root            = "../.."
	release         = "gatehouse"
	systemNamespace = "gatehouse-system"
)

var (
	adminConfig, managerConfig *rest.Config
	admin                      client.Client
	kubectlCommand             []string
	// primary is the replica that the API server sends admission requests to.
	primary *replica

	// ctx and namespace are those of the running spec.
	ctx       context.Context
	namespace string
)

func TestManager(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	RunSpecs(t, "Manager")
}

var _ = BeforeSuite(func() {
	ctx = context.Background()
	ctrl.SetLogger(GinkgoLogr)
	klog.SetLogger(GinkgoLogr)
	Expect(v1alpha1.AddToScheme(scheme.Scheme)).To(Succeed())
	startAPIServer()

	primary = newReplica()
	webhookConfigurations = installChart(primary)
	installWebhooks()
	managerConfig = configOf(systemNamespace)
	primary.start()
	DeferCleanup(primary.stop)
	awaitWebhooks()
})

var _ = BeforeEach(func() {
	var cancel context.CancelFunc
	ctx, cancel = context.WithTimeout(context.Background(), time.Minute)
	DeferCleanup(cancel)
	namespace = newNamespace()
	DeferCleanup(deleteWork, admin, namespace)
})

// deleteWork deletes the requests, schedules, batches and runs that a spec leaves. Otherwise every later restart of the
// manager, and every change of a node, a guardrail or the certificates, would reconcile them all again.
func deleteWork(c client.Client, namespace string) {
	for _, kind := range []client.Object{&v1alpha1.AgentRequest{}, &v1alpha1.AgentSchedule{}, &v1alpha1.AgentBatch{}, &v1alpha1.AgentRun{}} {
		Expect(c.DeleteAllOf(context.Background(), kind, client.InNamespace(namespace))).To(Succeed())
	}
}

func startAPIServer() {
	env := &envtest.Environment{
		BinaryAssetsDirectory:    locate("KUBEBUILDER_ASSETS", "--envtest"),
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	env.ControlPlane.GetAPIServer().Configure().
		Disable("disable-admission-plugins"). // a token is bound only to a pod that has a service account
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("advertise-address", loopback).
		Set("endpoint-reconciler-type", "none")
	var err error
	adminConfig, err = env.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(env.Stop)
	admin = clientFor(adminConfig)

	dir := GinkgoT().TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	Expect(os.WriteFile(kubeconfig, env.KubeConfig, 0o600)).To(Succeed())
	kubectlCommand = []string{locate("KUBECTL", "--path", "kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", dir}
}

// installChart creates what the chart renders for a replica, but for the webhook configurations, which
// it returns. No controller makes pods of its workloads.
func installChart(r *replica, flags ...string) (webhooks []*unstructured.Unstructured) {
	home := r.options.Namespace
	rendered := output(locate("HELM", "--path", "helm"), append([]string{"template", release, root + "/charts/gatehouse", "--namespace", home}, flags...)...)
	Expect(admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}})).To(Succeed())
	for documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(rendered), 4096); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			break
		}
		Expect(err).NotTo(HaveOccurred())
		switch {
		case strings.HasSuffix(object.GetKind(), "WebhookConfiguration"):
			webhooks = append(webhooks, pointAt(r, object))
		case object.Object != nil:
			Expect(admin.Create(ctx, object, client.FieldValidation("Strict"))).To(Succeed())
		}
	}
	for _, list := range []client.ObjectList{&v1alpha1.AgentRunList{}, &v1alpha1.ApprovalList{}, &v1alpha1.ToolPolicyList{}} {
		Eventually(func() error { return admin.List(ctx, list) }).Should(Succeed())
	}
	return webhooks
}

// configOf returns the credentials of the manager of the release in a namespace.
func configOf(home string) *rest.Config {
	config := rest.AnonymousClientConfig(adminConfig)
	config.BearerToken = tokenOf(home, release, nil)
	return config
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
