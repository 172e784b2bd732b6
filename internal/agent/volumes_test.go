//go:build linux

package agent_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("A volume that tools may not write to is reported with the fix, and the run goes on", func() {
	r := newRun(tree{"theirs/a": "a", "ours/a": "a", "shown/a": "a"}, done)
	for _, dir := range []string{"/theirs", "/shown"} {
		Expect(os.Chmod(r.dir+dir, 0o555)).To(Succeed())
		DeferCleanup(os.Chmod, r.dir+dir, os.FileMode(0o755))
	}
	r.spec.Workspace = &v1alpha1.Workspace{Volumes: []v1alpha1.VolumeSource{{Path: "theirs"}, {Path: "ours"}, {Path: "shown", ReadOnly: true}}}
	r.start().succeeds()
	Expect(r.reports()).To(ContainElement(HaveField("Warning", And(
		HaveField("Reason", v1alpha1.ReasonVolumeNotWritable),
		HaveField("Message", MatchRegexp(`at "theirs" \(owner \d+, group \d+, mode 0555: permission denied\)\. Set pod.supplementalGroups`))))))
	Expect(r.requests()[0].System).To(ContainSubstring("approval does not change that: theirs."))
})
