package client_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
)

var _ = Describe("An archive in S3, by default,", func() {
	var run *v1alpha1.AgentRun
	BeforeEach(func() {
		var requests atomic.Int32
		store := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(func() {
			store.Close()
			Expect(requests.Load()).To(BeZero())
		})
		GinkgoT().Setenv(v1alpha1.S3AccessKeyIDKey, "own")
		GinkgoT().Setenv(v1alpha1.S3SecretAccessKeyKey, "own")
		run = &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "r"}}
		run.Spec.Outputs = &v1alpha1.Outputs{S3: &v1alpha1.S3Store{Endpoint: store.URL, Bucket: "runs", SecretRef: v1alpha1.SecretReference{Name: "s3"}}}
		run.Status.Outputs = &v1alpha1.StoredOutputs{S3: &v1alpha1.S3Object{Bucket: "runs", Key: "a"}, Bytes: 200 << 20}
	})
	expectRefusal := func(ctx context.Context, cause string, replies ...any) {
		GinkgoHelper()
		kube, _ := answering(replies...)
		Expect(kube.Archive(ctx, run)).Error().To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("--s3")), Not(ContainSubstring("AWS_")))))
	}

	It("is not read with the environment's keys", func(ctx context.Context) {
		expectRefusal(ctx, "the right to get the run's Secret", status(http.StatusForbidden, "no"))
	})

	It("is not read from loopback", func(ctx context.Context) {
		expectRefusal(ctx, "loopback", corev1.Secret{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			Data:     map[string][]byte{v1alpha1.S3AccessKeyIDKey: []byte("id"), v1alpha1.S3SecretAccessKeyKey: []byte("key")},
		})
		endpoint := run.Spec.S3().Endpoint
		run.Spec.Outputs = nil
		for range 5 { // A failed read must give its room back.
			expectRefusal(ctx, "loopback", corev1.ConfigMap{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
				Data:     map[string]string{s3spec.LinkEndpointKey: endpoint, s3spec.LinkURLKey: endpoint + "/runs/a"},
			})
		}
	})

	It("is refused at once if it is too large", func(ctx context.Context) {
		run.Status.Outputs.Bytes = 256<<20 + 1
		expectRefusal(ctx, "larger than the 256 MiB")
	})

	It("gets no room that other archives have taken", func() {
		all, err := client.NewTempFile(768 << 20)
		Expect(err).To(Succeed())
		Expect(client.NewTempFile(1)).Error().To(MatchError(ContainSubstring("try again")))
		Expect(all.Close()).To(Succeed())
		next, err := client.NewTempFile(768 << 20)
		Expect(err).To(Succeed())
		Expect(next.Close()).To(Succeed())
	})
})
