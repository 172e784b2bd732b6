//go:build linux

package sandbox_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = It("Recover sets aside the forbidden files that a process of an earlier toolbox created", func() {
	f := newFixture(tree{"\xff/old.lock": "old"})
	locks := workspace.PathSet{Places: []string{"**/*.lock"}}
	cmd := command("w:.", "printf new >new.lock; until test -e new.lock.unapproved; do sleep 0.05; done")
	cmd.Rules = &workspace.Rules{Globs: locks.Places, Writable: locks.Not()}
	ended := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(ended)
		f.runCommand(cmd)
	}()
	Eventually(f.dir + "/new.lock").Should(BeAnExistingFile())

	root, err := os.OpenRoot(f.dir)
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	Expect(sandbox.New(root, f.scratch, sandbox.Config{}).Recover()).To(Succeed())
	Eventually(ended).Should(BeClosed())
	Expect(sandboxtest.Read(f.dir)).To(Equal(tree{"\xff/old.lock": "old", "new.lock.unapproved": "new"}))
})
