package agent_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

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

var _ = DescribeTable("A connection that is made after the lease has run out waits for the next lease",
	func(allowed bool, result string) {
		var requests atomic.Int32
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			_, _ = w.Write([]byte("reached"))
		}))
		DeferCleanup(site.Close)
		r := newRun(tree{"out/": ""}, calls(bash(awaitGo+"; touch out/connecting; curl -s --noproxy '' "+site.URL)), done)
		r.gateway.state.policies = policyOf(fmt.Sprintf(
			"{profile: coding, permissions: {mode: permissive}, network: {allow: [{host: 127.0.0.1, ports: [%d]}]}}", site.Listener.Addr().(*net.TCPAddr).Port))
		Eventually(r.start().intents).Should(HaveLen(1))
		r.assign(func(s *gatewayState) { s.lease = 0 })
		Expect(os.WriteFile(r.dir+"/out/go", nil, 0o644)).To(Succeed())
		Eventually(r.dir + "/out/connecting").Should(BeAnExistingFile())
		Consistently(r.entries, "300ms").WithArguments(journal.Result).Should(BeEmpty())
		Expect(requests.Load()).To(BeZero())

		r.assign(func(s *gatewayState) {
			s.lease = time.Hour
			if !allowed {
				s.policies = policyOf("{profile: coding, permissions: {mode: permissive}}")
			}
		})
		r.succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring(result)))
	},
	Entry("and is then made", true, "reached"),
	Entry("and is refused if the policy has changed", false, "network.allow does not list"),
)
