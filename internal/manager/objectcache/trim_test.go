package objectcache_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

func TestObjectCache(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Object cache")
}

var _ = Describe("The cache", func() {
	var run *v1alpha1.AgentRun
	BeforeEach(func() {
		long := strings.Repeat("x", 10_000)
		run = &v1alpha1.AgentRun{
			ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: long, "mine": "kept"}},
			Spec: v1alpha1.AgentRunSpec{
				Prompt: long, Workspace: &v1alpha1.Workspace{Files: map[string]string{"a": long}}, TTLSecondsAfterFinished: new(int32(5)),
			},
			Status: v1alpha1.AgentRunStatus{Output: long, Result: &runtime.RawExtension{Raw: []byte(`"` + long + `"`)}},
		}
	})

	It("keeps the whole spec of a run that has not ended", func() {
		Expect(objectcache.TrimRun(run.DeepCopy())).To(And(HaveField("Spec", run.Spec), HaveField("Annotations", Equal(map[string]string{"mine": "kept"}))))
	})

	It("drops the task and the answer of a finished run", func() {
		run.Status.Phase = v1alpha1.RunSucceeded
		Expect(objectcache.TrimRun(run)).To(And(
			HaveField("Spec.TTLSecondsAfterFinished", HaveValue(BeEquivalentTo(5))),
			WithTransform(json.Marshal, Not(ContainSubstring("xxx"))),
		))
	})

	It("keeps what admission has put in a toolbox, also when it trims a pod again", func() {
		pod := podspec.Config{Image: "agent"}.Build(run, podspec.Attempt{Number: 1, Sandbox: "landlock", CABundle: []byte("ours")})
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "AWS_ROLE_ARN"}}
		once, err := objectcache.TrimPod(pod)
		Expect(err).NotTo(HaveOccurred())
		Expect(once).To(And(
			HaveField("Spec.Containers", HaveExactElements(HaveField("Env", pod.Spec.Containers[0].Env))),
			HaveField("Annotations", Equal(map[string]string{podspec.CABundleAnnotation: "ours", podspec.SandboxAnnotation: "landlock"})),
			HaveField("Spec.Volumes", BeEmpty()),
		))
		Expect(objectcache.TrimPod(once)).To(Equal(once))
	})
})
