//go:build linux

package plugin_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("review", func() {
	It("points to the other commands when there is no terminal", func() {
		Expect(runWith("a", "review")).To(ends(2, nothing, "needs an interactive terminal.*kubectl gatehouse approvals"))
	})
})

var _ = It("A command guesses no server if no cluster is chosen", func() {
	GinkgoT().Setenv("KUBECONFIG", os.DevNull)
	GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
	Expect(run("approvals")).To(ends(2, nothing, "no cluster is chosen"))
})
