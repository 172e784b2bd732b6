package gateway

import (
	"context"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// failingServer is an API server without pods. It fails all requests while it has an error.
type failingServer struct {
	err      atomic.Pointer[error]
	requests atomic.Int32
}

func (s *failingServer) answer() error {
	s.requests.Add(1)
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *failingServer) startInformer(t *testing.T) *informer {
	i := NewInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return &corev1.PodList{}, s.answer()
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			opened := watch.NewRaceFreeFake()
			if options.SendInitialEvents != nil {
				opened.Action(watch.Bookmark, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
					ResourceVersion: "1", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
				}})
			}
			return opened, s.answer()
		},
	}, &corev1.Pod{}, 0, nil)
	var running sync.WaitGroup
	running.Go(func() { i.RunWithContext(t.Context()) })
	t.Cleanup(running.Wait)
	return i.(*informer)
}

// These are no Ginkgo specs, as the fake clock needs a *testing.T.
func TestInformerIsCurrentSoonAfterALongOutage(t *testing.T) {
	for name, cause := range map[string]error{
		"refused":     &url.Error{Op: "Get", Err: syscall.ECONNREFUSED},
		"unavailable": apierrors.NewServiceUnavailable("starting"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, server := NewWithT(t), &failingServer{}
				server.err.Store(&cause)
				i := server.startInformer(t)
				time.Sleep(100 * time.Second)
				g.Expect(i.isCurrent()).To(BeFalse())

				server.err.Store(nil)
				time.Sleep(2 * time.Second)
				g.Expect(i.isCurrent()).To(BeTrue())
			})
		})
	}
}

func TestInformerBacksOffFromAnOverloadedServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &failingServer{}
		server.err.Store(new(error(apierrors.NewTooManyRequests("busy", 1))))
		server.startInformer(t)
		time.Sleep(100 * time.Second)
		NewWithT(t).Expect(server.requests.Load()).To(BeNumerically("<", 20))
	})
}
