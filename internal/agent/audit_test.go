//go:build linux

package agent_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = It("The journal names the creator, each version of the policy, and who cancelled", func() {
	version := func(generation int64) []journal.PolicyVersion {
		return []journal.PolicyVersion{{Policy: "ToolPolicy/p", Generation: generation, Digest: "sha256:01"}}
	}
	r := newRun(nil, calls(write("a")), calls(write("b")), done)
	r.gateway.state.creator, r.gateway.state.versions = "carol", version(1)
	r.start().asked(1)
	r.assign(func(s *gatewayState) { s.versions = version(2) })
	r.approve(1)
	r.asked(2)
	r.assign(func(s *gatewayState) { s.spec.Cancel, s.cancelledBy = true, "dave" })
	r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled)
	Expect(r.entries(journal.Start, journal.Policy, journal.Intent, journal.End)).To(HaveExactElements(
		And(HaveField("Creator", "carol"), HaveField("Policies", version(1))),
		And(HaveField("Type", journal.Policy), HaveField("Policies", version(2))),
		HaveField("Type", journal.Intent),
		HaveField("CancelledBy", "dave"),
	))
})
