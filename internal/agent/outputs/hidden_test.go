package outputs

import (
	"fmt"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

func TestOutputs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Outputs")
}

var _ = Describe("Hidden files", func() {
	It("can be looked up by the listing and by the search for unmerged work at once", func() {
		hidden := hiddenFiles{known: true, globs: workspace.Globs{{Pattern: "**/.env"}}, globbed: &sync.Map{}}
		var searches sync.WaitGroup
		for range 4 {
			searches.Go(func() {
				defer GinkgoRecover()
				for i := range 5000 {
					Expect(hidden.covers(fmt.Sprint(i, "/.env"), true)).To(BeTrue())
					Expect(hidden.covers(fmt.Sprint(i, "/.env/key"), true)).To(BeTrue())
					Expect(hidden.covers(fmt.Sprint(i, "/main.go"), true)).To(BeFalse())
				}
			})
		}
		searches.Wait()
	})
})
