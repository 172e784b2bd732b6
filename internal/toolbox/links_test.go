//go:build linux

package toolbox_test

import (
	"context"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

var _ = Describe("The links to hidden files", func() {
	It("are found as soon as another container or pod has made them", func(ctx context.Context) {
		s, globs := newSession(tree{"real": "SECRET"}), workspace.NewGlobs("**/.env")
		Expect(s.Links(ctx, nil, globs)).To(BeEmpty())
		Expect(os.Symlink("real", s.dir+"/.env")).To(Succeed())
		Expect(s.Links(ctx, nil, globs)).To(ConsistOf(workspace.Link{Name: ".env", Target: "real"}))
	})
})
