package console_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/console/session"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

var _ = Describe("A person with too many live pages", func() {
	It("gets no more streams in any session, and hinders nobody else", func() {
		alice, runs := newPerson("alice", viewerRole), consolepath.InNamespace(consolepath.Runs, namespace)
		for range session.MaxStreams {
			alice.Stream(runs)
		}
		first := alice.Client()
		alice.SignIn()
		Expect(alice.Do(newStreamRequest(runs)).Status).To(Equal(http.StatusTooManyRequests))
		Expect(alice.Get(runs).Status).To(Equal(http.StatusOK))
		newPerson("bob", viewerRole).Stream(runs)

		send(first, newRequest(http.MethodPost, "/signout", nil))
		Eventually(func() int { return alice.Do(newStreamRequest("/no-such-page")).Status }).Should(Equal(http.StatusNotFound))
	})
})
