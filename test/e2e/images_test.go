package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Both images have root as their default user, and no Python. hack/images.sh builds them.
const (
	toolchainImage = "gatehouse.local/test-toolchain:dev"
	busyboxImage   = "gatehouse.local/test-busybox:dev"
)

// inToolbox lets the run's processes write all of the workspace, in the given toolbox and backend.
func (r *run) inToolbox(backend v1alpha1.Sandbox, toolbox v1alpha1.Toolbox) *run {
	GinkgoHelper()
	r.spec.Toolbox = &toolbox
	return r.under(`{profile: coding, gating: {default: allow}, sandbox: {writable: ["."], backends: [` + string(backend) + `]}}`)
}

func (r *run) toolsLeftOut() string {
	return kubectl("get", "events", "--field-selector", "reason=ToolsLeftOut,involvedObject.name="+r.name, "-o", "jsonpath={.items[*].message}")
}

var _ = DescribeTableSubtree("A run's own image", func(backend v1alpha1.Sandbox) {
	It("compiles and tests a program, with the image's environment and the run's", func() {
		const verbatim = `$(CC) $$HOME 'a"` + "\nb"
		r := newRun(
			shell(`make -s test`),
			shell(`command -v "$CC"; id -u; env | grep -c -e ^KUBERNETES_ -e ^HOSTNAME=; printf %s "$GIVEN"`),
		).inToolbox(backend, v1alpha1.Toolbox{
			Image: toolchainImage, Env: []v1alpha1.EnvVar{{Name: "GIVEN", Value: verbatim}},
		}).withFiles(map[string]string{
			"answer.c": "#include <stdio.h>\nint main(void) { return printf(\"%d\", 6 * 7) < 0; }\n",
			"Makefile": "test: answer\n\ttest `./answer` = 42 && echo passed\n",
		}).start().succeeds()

		Expect(r.results()).To(HaveExactElements(
			"passed\n[Exit status 0.]",
			"/opt/toolchain/bin/toolchain-cc\n65532\n0\n"+verbatim+"\n[Exit status 0.]",
		))
		Expect(r.get().Status.Sandbox).To(Equal(backend))
		Eventually(r.toolsLeftOut).Should(And(ContainSubstring("run_python"), Not(ContainSubstring("run_command"))))
	})

	It("confines busybox, under a user that it does not know", func() {
		const refused = "Read-only file system|Permission denied|No such file"
		modelIP := kubectl("-n", modelNamespace, "get", "service", "scripted-model", "-o", "jsonpath={.spec.clusterIP}")
		r := newRun(
			shell(`id -u; echo made > made.txt; echo x > /tmp/x; echo x > ~/x`),
			shell(`whoami`),
			shell(`touch /bin/new`),
			shell(`echo x >> /.gatehouse/gatehouse-toolbox`),
			shell(`ls /run/gatehouse/`),
			shell(`cat /proc/1/environ`),
			shell(`unshare -Urm true`),
			shell(`nc -w 5 `+modelIP+` 8080`),
		).inToolbox(backend, v1alpha1.Toolbox{Image: busyboxImage, RunAsUser: new(int64(4321))}).start().succeeds()

		Expect(r.results()).To(HaveExactElements(
			"4321\n[Exit status 0.]", "agent\n[Exit status 0.]",
			MatchRegexp(refused), MatchRegexp(refused+"|nonexistent directory"), MatchRegexp(refused), MatchRegexp(refused),
			ContainSubstring("Operation not permitted"), MatchRegexp("unreachable|Permission denied|not permitted|not supported"),
		))
		Expect(r.files()).To(Equal(map[string]string{"made.txt": "made\n"}))
		Eventually(r.toolsLeftOut).Should(ContainSubstring("run_python"))
	})
},
	Entry("under bubblewrap", v1alpha1.SandboxBubblewrap),
	Entry("under Landlock", v1alpha1.SandboxLandlock),
)
