package manager_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin"
)

var _ = Describe("The plugin, with only the runner's role,", func() {
	const runner = "rita"
	asRunner := func(input string, args ...string) error {
		var out strings.Builder
		args = append(args, "-n", namespace, "--kubeconfig", kubectlCommand[2], "--as", runner)
		if plugin.Run(ctx, args, genericiooptions.IOStreams{In: strings.NewReader(input), Out: &out, ErrOut: &out}) != 0 {
			return errors.New(out.String())
		}
		return nil
	}
	createSchedule := func(fields string) *v1alpha1.AgentSchedule {
		Expect(as("alice").Create(ctx, parse(manifest(v1alpha1.AgentScheduleKind, "nightly",
			`spec: {schedule: "@yearly", runTemplate: {spec: {prompt: work, `+itemModel+`}}, `+fields+`}`)))).To(Succeed())
		Eventually(asRunner).WithArguments("", "suspend", "schedule/nightly").Should(Succeed())
		return &v1alpha1.AgentSchedule{ObjectMeta: named("nightly")}
	}

	BeforeEach(func() {
		Expect(admin.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named(runner), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "gatehouse-runner"},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: runner}},
		})).To(Succeed())
	})

	It("runs a schedule now in the user's name, one at a time, and the result outlives the run", func() {
		s := createSchedule("concurrencyPolicy: Forbid, successfulHistoryLimit: 0")
		Expect(asRunner("", "schedule", "run", "nightly")).To(Succeed())
		run := unfinished("work")
		Expect(run.Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, runner))
		Expect(run.Spec.IsUnattended()).To(BeTrue())
		Expect(asRunner("", "schedule", "run", "nightly")).To(failWith("Forbid", run.Name))
		Eventually(current(s)).Should(HaveField("Status.Active", ConsistOf(run.Name)))

		complete(run)
		Eventually(allRuns).Should(BeEmpty())
		Expect(kubectl("", "get", "agentschedules", "-n", namespace, "-o", "wide")).To(MatchRegexp("Succeeded +" + run.Name))
		Expect(asRunner("", "resume", "schedule/nightly")).To(Succeed())
		Expect(fetch(s)).To(And(HaveField("Spec.Suspend", false), HaveField("Annotations", HaveKeyWithValue(v1alpha1.CreatorAnnotation, "alice"))))
	})

	It("replaces a schedule's run, which can then be rerun", func() {
		createSchedule("concurrencyPolicy: Replace")
		Expect(asRunner("", "schedule", "run", "nightly")).To(Succeed())
		first := unfinished("work")
		Expect(asRunner("", "schedule", "run", "nightly", "--dry-run=server")).To(Succeed())
		Expect(fetch(first).Spec.Cancel).To(BeFalse())
		Expect(asRunner("", "schedule", "run", "nightly")).To(Succeed())
		Eventually(current(first)).Should(havePhase(v1alpha1.RunCancelled))

		Expect(asRunner("", "rerun", first.Name, "-d")).To(Succeed())
		again := fetch(&v1alpha1.AgentRun{ObjectMeta: named(first.Name + "-rerun")})
		Expect(again).To(And(HaveField("Spec.Cancel", false), HaveField("Labels", BeEmpty()), HaveField("OwnerReferences", BeEmpty())))
		Expect(v1alpha1.Restored(again)).To(BeFalse())
	})

	It("creates a batch that owns its long list of items, or else nothing", func() {
		var items strings.Builder
		items.WriteString("name,url\n")
		for i := range 1100 {
			fmt.Fprintf(&items, "repo-%d,https://git.example.com/%[1]d\n", i)
		}
		template := manifest(v1alpha1.AgentBatchKind, "audit", "spec: {suspend: true, "+itemTemplate+"}")
		file := filepath.Join(GinkgoT().TempDir(), "batch.yaml")
		Expect(os.WriteFile(file, []byte(template), 0o600)).To(Succeed())
		create := func(more string) error {
			return asRunner(items.String()+more, "batch", "create", "-f", file, "--items", "-", "--git", "{{ item.url }}")
		}
		files := func() []corev1.ConfigMap {
			var list corev1.ConfigMapList
			Expect(admin.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
			return slices.DeleteFunc(list.Items, func(c corev1.ConfigMap) bool { return !strings.HasPrefix(c.Name, "audit-file-") })
		}

		Eventually(create).WithArguments("last,ssh://git.example.com/a\n").Should(failWith("SSH is not supported"))
		Expect(files()).To(BeEmpty())
		Expect(create("")).To(Succeed())
		b := fetch(&v1alpha1.AgentBatch{ObjectMeta: named("audit")})
		Expect(patch(admin, b, "spec: {retries: 1}")).To(Succeed()) // spares the wait for the next look
		Eventually(current(b)).Should(HaveField("Status.Total", BeEquivalentTo(1100)))
		Expect(create("")).To(failWith("give a --name"))
		Expect(files()).To(HaveExactElements(HaveField("OwnerReferences", HaveExactElements(HaveField("UID", b.UID)))))
	})
})
