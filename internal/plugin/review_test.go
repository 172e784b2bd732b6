//go:build linux

package plugin_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("review", func() {
	It("points to the other commands when there is no terminal", func() {
		Expect(runWith("a", "review")).To(ends(2, nothing, "needs an interactive terminal.*kubectl gatehouse approvals"))
	})
})
