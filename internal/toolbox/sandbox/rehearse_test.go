//go:build linux

package sandbox_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

var _ = Describe("A rehearsal", func() {
	It("does not show a hidden directory through a link that is swapped in for a region", func() {
		f := newFixture(tree{"out/": "", "link": "-> secrets", "secrets/key": "x"})
		ctx, cancel := context.WithCancel(context.Background())
		done := make(chan struct{})
		go func() {
			defer close(done)
			for ; ctx.Err() == nil; time.Sleep(3 * time.Millisecond) {
				_ = unix.Renameat2(unix.AT_FDCWD, f.dir+"/out", unix.AT_FDCWD, f.dir+"/link", unix.RENAME_EXCHANGE)
			}
		}()
		DeferCleanup(func() { cancel(); <-done })
		// A swap may also keep the sandbox from starting, so only those that ran count.
		ran := 0
		Eventually(func() int {
			rehearsal, err := f.Rehearse(ctx, command("w:out h:secrets", "! cat out/key link/key secrets/key | grep x"), time.Minute)
			if err == nil {
				Expect(rehearsal.Status).To(BeZero())
				ran++
			}
			return ran
		}).Should(Equal(30))
	})
})
