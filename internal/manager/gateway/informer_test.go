package gateway

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// This is no Ginkgo spec, as the fake clock needs a *testing.T.
func TestInformerIsCurrentOnlyWhileWatching(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, i := NewWithT(t), &informer{}
		open := func(listing bool) *watch.FakeWatcher {
			source := watch.NewFake()
			observed := i.observe(source, listing)
			go func() {
				defer observed.Stop()
				for range observed.ResultChan() {
					continue
				}
			}()
			return source
		}
		currentAfter := func(d time.Duration) bool {
			time.Sleep(d)
			synctest.Wait()
			return i.isCurrent()
		}

		source := open(true)
		source.Add(&corev1.Pod{})
		g.Expect(currentAfter(time.Minute)).To(BeFalse(), "while it lists")
		source.Action(watch.Bookmark, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}})
		g.Expect(currentAfter(time.Second)).To(BeTrue(), "once it has listed")

		source.Stop()
		g.Expect(currentAfter(catchUpDelay)).To(BeTrue(), "between two watches")
		source = open(false)
		g.Expect(currentAfter(time.Minute)).To(BeTrue(), "on the next watch")
		source.Stop()
		g.Expect(currentAfter(rewatchGrace)).To(BeFalse(), "with no watch")

		source = open(false)
		g.Expect(currentAfter(catchUpDelay/2)).To(BeFalse(), "while it catches up")
		source.Stop()
		g.Expect(currentAfter(catchUpDelay)).To(BeFalse(), "after a watch that failed at once")
	})
}
