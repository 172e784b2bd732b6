package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("A user's volume keeps its group and modes, also beside a run's own claim", func() {
	apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: theirs}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Mi}}}}`)
	r := newRun(shell("stat -c '%u %g %a' data; echo kept > note; cat note")).inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).persistent(0)
	r.spec.Workspace = &v1alpha1.Workspace{Volumes: []v1alpha1.VolumeSource{{ClaimName: "theirs", Path: "data"}}}
	// In the sandbox, root's files are nobody's.
	Expect(r.start().succeeds().results()).To(ConsistOf("65534 65534 755\nkept\n[Exit status 0.]"))
	Eventually(func() string {
		return kubectl("get", "events", "--field-selector", "reason="+v1alpha1.ReasonVolumeNotWritable)
	}).Should(
		ContainSubstring("owner 0, group 0, mode 0755"))
})
