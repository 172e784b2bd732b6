package index

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

func TestIndex(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Index")
}

var _ = Describe("An index", func() {
	// Its context has ended, so it sends no request.
	var x *Index
	BeforeEach(func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		x = New(ctx, &client.Client{}, nil)
	})

	It("does not grow with each namespace that is asked for, and keeps the lists in use", func() {
		inUse := acquire(x, Runs, []string{"team"})[0]
		for i := range 2 * maxKnown {
			name := fmt.Sprint("team-", i)
			x.Remember(name)
			x.release(acquire(x, Runs, []string{name}))
		}
		Expect(len(x.lists)).To(BeNumerically("<=", maxLists))
		Expect(x.lists[inUse.key]).To(BeIdenticalTo(inUse))
		Expect(x.Namespaces()).To(HaveLen(maxKnown))
	})

	It("lets go of a list's objects when its session ends", func() {
		l := &list{objects: map[types.UID]metav1.Object{"a": &v1alpha1.AgentRun{}}, changed: make(chan struct{})}
		l.run(x.ctx)
		Expect(l.objects).To(BeNil())
		Expect(l.err).To(MatchError(context.Canceled))
	})
})
