package agent_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// A host that is not allowed is not even resolved, so nothing leaves this machine.
var _ = It("tells the model why a connection was refused, and journals it", func() {
	r := newRun(tree{}, calls(bash("curl -s https://other.invalid/")), done)
	r.gateway.state.policies = policyOf("{profile: coding, permissions: {mode: permissive}, network: {allow: [{host: allowed.invalid}]}}")
	r.start().succeeds()
	Expect(r.results()).To(ConsistOf(ContainSubstring("network.allow does not list other.invalid, port 443")))
	Expect(r.entries(journal.Connection)).To(ConsistOf(HaveField("Connection.Host", "other.invalid")))
	Expect(r.requests()[0].System).To(ContainSubstring("reaches only: allowed.invalid"))
})
