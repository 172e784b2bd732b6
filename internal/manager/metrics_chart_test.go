package manager_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// monitoring is what the chart renders for it, by kind.
type monitoring struct {
	Deployment     appsv1.Deployment
	Service        corev1.Service
	ConfigMap      corev1.ConfigMap
	ServiceMonitor struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Selector  metav1.LabelSelector
			Endpoints []struct {
				Port        string
				HonorLabels bool
			}
		}
	}
	PrometheusRule struct {
		Metadata metav1.ObjectMeta
		Spec     json.RawMessage
	}
}

type alert struct {
	Alert, Expr string
	Annotations map[string]string
}

var renderMonitoring = sync.OnceValue(func() monitoring { return renderMonitoringWith("monitoring.labels.tier=1") })

func renderMonitoringWith(values string) (chart monitoring) {
	GinkgoHelper()
	rendered := output(locate("HELM", "--path", "helm"), "template", release, root+"/charts/gatehouse", "--namespace", systemNamespace,
		"--show-only", "templates/manager.yaml", "--show-only", "templates/monitoring.yaml",
		"--set", "monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,"+values)
	byKind := map[string]any{}
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		object := parse(document)
		Expect(yaml.Unmarshal([]byte(document), object)).To(Succeed()) // with its own namespace
		byKind[object.GetKind()] = object
	}
	encoded, err := json.Marshal(byKind)
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(encoded, &chart)).To(Succeed())
	return chart
}

func (m monitoring) writeRules(dir string) string {
	GinkgoHelper()
	path := filepath.Join(dir, "alerts.yaml")
	Expect(os.WriteFile(path, m.PrometheusRule.Spec, 0o600)).To(Succeed())
	return path
}

func (m monitoring) alerts() []alert {
	GinkgoHelper()
	var spec struct{ Groups []struct{ Rules []alert } }
	Expect(json.Unmarshal(m.PrometheusRule.Spec, &spec)).To(Succeed())
	Expect(spec.Groups).To(HaveLen(1))
	return spec.Groups[0].Rules
}

func fileText(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

var _ = Describe("The chart's monitoring", func() {
	It("selects the manager's Service and its port for metrics, and has the labels given", func() {
		chart := renderMonitoring()
		monitor, service, pod := chart.ServiceMonitor, chart.Service, chart.Deployment.Spec.Template
		Expect(monitor.Metadata.Namespace).To(And(Equal(service.Namespace), Equal(systemNamespace)))
		Expect(monitor.Spec.Selector.MatchLabels).NotTo(BeEmpty())
		Expect(labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels))).To(BeTrue())
		Expect(labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))).To(BeTrue())

		var port corev1.ServicePort
		Expect(service.Spec.Ports).To(ContainElement(HaveField("Name", monitor.Spec.Endpoints[0].Port), &port))
		Expect(pod.Spec.Containers[0].Ports).To(ContainElement(And(HaveField("Name", port.TargetPort.StrVal), HaveField("ContainerPort", int32(8080)))))

		Expect([]metav1.ObjectMeta{monitor.Metadata, chart.PrometheusRule.Metadata, chart.ConfigMap.ObjectMeta}).To(
			HaveEach(HaveField("Labels", HaveKeyWithValue("tier", "1"))))
		Expect(chart.ConfigMap.Labels).To(HaveKeyWithValue("grafana_dashboard", "1"))
	})

	It("looks for the release's own leader where releases may share the cluster", func() {
		chart := renderMonitoringWith("namespaces={team}")
		Expect(chart.alerts()).To(ContainElement(HaveField("Expr",
			fmt.Sprintf("absent(gatehouse_leader{namespace=%q,service=%q})", chart.Service.Namespace, chart.Service.Name))))
	})

	It("hands the manager the settings for tracing, and none by default", func() {
		tracingOf := func(chart monitoring) podspec.Tracing {
			var options manager.Options
			flags := flag.NewFlagSet("manager", flag.ContinueOnError)
			options.Bind(flags)
			Expect(flags.Parse(chart.Deployment.Spec.Template.Spec.Containers[0].Args)).To(Succeed())
			return options.Pods.Tracing
		}
		Expect(tracingOf(renderMonitoring())).To(BeZero())
		Expect(tracingOf(renderMonitoringWith("tracing.endpoint=http://collector:4318,tracing.content=true"))).To(
			Equal(podspec.Tracing{Endpoint: "http://collector:4318", Content: true}))
	})

	It("has alerts that fire and stay quiet as they should, and are in the manual", func() {
		chart, dir := renderMonitoring(), GinkgoT().TempDir()
		tests, manual := fileText("testdata/alerts_test.yaml"), fileText(root+"/docs/reference/metrics.md")
		for _, a := range chart.alerts() {
			Expect(tests).To(And(ContainSubstring(`alertname="%s"`, a.Alert), ContainSubstring("alertname: %s,", a.Alert)))
			Expect(manual).To(ContainSubstring("`%s`", a.Alert))
		}
		chart.writeRules(dir)
		Expect(os.WriteFile(filepath.Join(dir, "tests.yaml"), []byte(tests), 0o600)).To(Succeed())
		printed, err := exec.CommandContext(ctx, locate("PROMTOOL", "--path", "promtool"), "test", "rules", filepath.Join(dir, "tests.yaml")).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", printed)
	})
})
