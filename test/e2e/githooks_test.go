package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = DescribeTable("Only an approved call changes what git executes", func(backend v1alpha1.Sandbox) {
	r := newRun(
		shell("git init -q && git config user.name Me"),
		shell("git config core.fsmonitor 'echo PLANTED >&2; false'"),
		shell("echo a > a && git add a && git commit -qm first && git log --format=%an"),
	).inToolbox(backend, v1alpha1.Toolbox{}).start()
	Expect(r.succeeds().results()).To(HaveExactElements("[Exit status 0.]", ContainSubstring("was undone"), "Me\n[Exit status 0.]"))
},
	Entry("under bubblewrap", v1alpha1.SandboxBubblewrap),
	Entry("under Landlock", v1alpha1.SandboxLandlock),
)
