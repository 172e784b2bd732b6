package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = DescribeTable("In a namespace with a range of IDs, as on OpenShift, a run works as its first user", func(backend v1alpha1.Sandbox) {
	kubectl("annotate", "namespace", namespace, "openshift.io/sa.scc.uid-range=1000680000/10000", "openshift.io/sa.scc.supplemental-groups=1000690000/10000")
	url, _ := serveCalendar()
	r := newRun(
		shell("id -u; id -g; whoami; echo kept > ~/note"),
		call("edit_file", args{"path": "src/leap.c", "old_text": "4", "new_text": "5"}),
		shell("cat ~/note; stat -c %u src/leap.c"),
	).under(`{profile: coding, gating: {default: allow, rules: [{tools: [edit_file], action: approve}]}, sandbox: {backends: [` + string(backend) + `]}}`).persistent(0)
	r.spec.Toolbox = &v1alpha1.Toolbox{Image: toolchainImage}
	r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: url, SecretRef: &v1alpha1.SecretReference{Name: "git"}}}
	approval := r.start().asks()
	r.hasNoPod(v1alpha1.ReasonParked)
	approve(approval)

	Expect(r.succeeds().results()).To(HaveExactElements(
		"1000680000\n1000690000\nagent\n[Exit status 0.]", HavePrefix("Replaced"), "kept\n1000680000\n[Exit status 0.]"))
	Expect(pluginPrints("cp", r.name, "--patch")).To(ContainSubstring("year % 5"))
},
	Entry("under bubblewrap", v1alpha1.SandboxBubblewrap),
	Entry("under Landlock", v1alpha1.SandboxLandlock),
)
