package adopt_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"gatehouse.dev/gatehouse/internal/manager/adopt"
)

func TestAdopt(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Adopt")
}

var _ = Describe("An object that cannot be created", func() {
	refusal := errors.New("a webhook is down")
	owner := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "ours"}}

	earlier := func(controller types.UID) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: "a", UID: "earlier", OwnerReferences: []metav1.OwnerReference{{UID: controller, Controller: new(true)}},
		}}
	}
	createBeside := func(ctx context.Context, stored ...client.Object) (types.UID, error) {
		c := fake.NewClientBuilder().WithObjects(stored...).WithInterceptorFuncs(interceptor.Funcs{
			Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return refusal },
		}).Build()
		object := earlier(owner.UID)
		object.UID = ""
		err := adopt.CreateOrAdopt(ctx, c, c, owner, object)
		return object.UID, err
	}

	It("is the one that its owner made before, whatever the error", func(ctx context.Context) {
		Expect(createBeside(ctx, earlier(owner.UID))).To(BeEquivalentTo("earlier"))
	})

	It("keeps its error if there is none, or only another's", func(ctx context.Context) {
		Expect(createBeside(ctx)).Error().To(MatchError(refusal))
		Expect(createBeside(ctx, earlier("theirs"))).Error().To(MatchError(refusal))
	})

	It("waits for one that is being deleted", func(ctx context.Context) {
		going := earlier(owner.UID)
		going.DeletionTimestamp, going.Finalizers = new(metav1.Now()), []string{"example.com/hold"}
		Expect(createBeside(ctx, going)).Error().To(MatchError(ContainSubstring("still being deleted")))
	})
})
