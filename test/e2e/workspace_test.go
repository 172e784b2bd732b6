package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("A workspace", func() {
	It("waits for its ConfigMap, and holds the keys as plain files", func() {
		r := newRun(shell("find . -mindepth 1 -printf '%y %p\\n' | sort; echo more >> in/a.txt")).
			inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).withFiles(map[string]string{"in/b.txt": "the run's"})
		r.spec.Workspace.ConfigMaps = []v1alpha1.ConfigMapSource{{Name: "fixtures", Path: "in"}}
		r.start().stalls(v1alpha1.ReasonConfigMapNotFound, "fixtures")

		apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: fixtures}, data: {a.txt: "a\n", b.txt: b}, binaryData: {c.bin: /wD+}}`)
		Expect(r.succeeds().results()).To(ConsistOf(HavePrefix("d ./in\nf ./in/a.txt\nf ./in/b.txt\nf ./in/c.bin\n[")))
		Expect(r.files()).To(Equal(map[string]string{"in/a.txt": "a\nmore\n", "in/b.txt": "the run's", "in/c.bin": "\xff\x00\xfe"}))
	})

	DescribeTable("has volumes, which keep what is written and refuse it when read-only", func(backend v1alpha1.Sandbox) {
		apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: sales}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Mi}}}}`)
		url, _ := serveCalendar()
		writer := newRun(shell("mkdir data/2026 && echo 42 > data/2026/total")).inToolbox(backend, v1alpha1.Toolbox{})
		writer.spec.Workspace = &v1alpha1.Workspace{Volumes: []v1alpha1.VolumeSource{{ClaimName: "sales", Path: "data"}}}
		writer.spec.Pod = &v1alpha1.PodSettings{FSGroup: new(int64(65532))}
		Expect(writer.start().succeeds().results()).To(ConsistOf("[Exit status 0.]"))

		// The volume is mounted below a directory of the repository.
		reader := newRun(
			call("read_file", args{"path": "tests/data/total"}),
			call("run_command", args{"command": "echo 0 > tests/data/total", "escalate": true}),
			write("tests/data/total", "0"),
			shell("cp tests/data/total tests/copy && git status --porcelain"),
		).inToolbox(backend, v1alpha1.Toolbox{})
		reader.spec.Workspace = &v1alpha1.Workspace{
			Git:     &v1alpha1.GitSource{URL: url, SecretRef: &v1alpha1.SecretReference{Name: "git"}},
			Volumes: []v1alpha1.VolumeSource{{ClaimName: "sales", Path: "tests/data", SubPath: "2026", ReadOnly: true}},
		}
		approve(reader.start().asks())
		Expect(reader.succeeds().results()).To(HaveExactElements(
			ContainSubstring("42"), MatchRegexp("(?i)read-only"), MatchRegexp("(?i)read-only"), "?? tests/copy\n[Exit status 0.]",
		))
		Expect(pluginPrints("cp", reader.name, "--patch")).To(And(ContainSubstring("b/tests/copy"), Not(ContainSubstring("total"))))
	},
		Entry("under bubblewrap", v1alpha1.SandboxBubblewrap),
		Entry("under Landlock", v1alpha1.SandboxLandlock),
	)
})
