//go:build linux

package nodes_test

import (
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// hack/test-nodes.sh puts the chart's values and its rendered DaemonSets in the working directory.

func installerPod(template string) *corev1.PodSpec {
	var installer appsv1.DaemonSet
	Expect(yaml.UnmarshalStrict([]byte(read(template+".yaml")), &installer)).To(Succeed())
	return &installer.Spec.Template.Spec
}

// builder returns the manager's pod builder, as the chart's default values configure it.
func builder() podspec.Config {
	var values struct {
		Agent, Toolbox struct {
			Image, SeccompProfile, AppArmorProfile string
			Resources                              corev1.ResourceRequirements
		}
	}
	Expect(yaml.Unmarshal([]byte(read("values.yaml")), &values)).To(Succeed())
	return podspec.Config{
		Image: values.Agent.Image, PullPolicy: corev1.PullNever, AgentResources: values.Agent.Resources, ToolboxResources: values.Toolbox.Resources,
		SeccompProfile: values.Toolbox.SeccompProfile, AppArmorProfile: values.Toolbox.AppArmorProfile,
	}
}

func proofPod(sandbox nodes.Sandbox) *corev1.PodSpec {
	return &builder().Proof(metav1.ObjectMeta{}, "node", sandbox).Spec
}

func runPod(sandbox nodes.Sandbox, toolbox *v1alpha1.Toolbox) *corev1.PodSpec {
	run := &v1alpha1.AgentRun{}
	run.Name, run.Spec.Toolbox, run.Spec.Model.Name = "test", toolbox, "custom:test"
	return &builder().Build(run, podspec.Attempt{Sandbox: sandbox}).Spec
}
