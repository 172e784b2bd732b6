package webhook

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestCallersShareOnlyAReadThatBeganAfterTheirCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			reads   freshReads[int32]
			count   atomic.Int32
			callers sync.WaitGroup
		)
		got := make([]int32, 5)
		for i := range got {
			callers.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				got[i], _ = reads.do(t.Context(), "key", func(context.Context) (int32, error) {
					defer time.Sleep(time.Second)
					return count.Add(1), nil
				})
			})
		}
		callers.Wait()
		NewWithT(t).Expect(got).To(Equal(append([]int32{1}, slices.Repeat([]int32{2}, 4)...)))
	})
}
