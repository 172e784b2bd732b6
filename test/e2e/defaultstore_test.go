package e2e_test

import (
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("The chart's default store takes a run's archive, which a viewer reads with no keys", Serial, Label("s3"), func(ctx SpecContext) {
	kubectl("apply", "-f", "testdata/s3/secret.yaml", "-f", "testdata/s3/server.yaml")
	kubectl("-n", systemNamespace, "apply", "-f", "testdata/s3/secret.yaml")
	DeferCleanup(func() { kubectl("-n", systemNamespace, "delete", "secret", "s3") })
	reconfigure("archives.s3.endpoint=http://s3."+namespace+":8333", "archives.s3.bucket=runs", "archives.s3.secretName=s3")
	kubectl("wait", "pod/s3", "--for=condition=Ready", "--timeout=90s")
	address, keys := forwardS3(), get[corev1.Secret]("secret", "s3").Data
	admin := must(minio.New(strings.TrimPrefix(address, "http://"), &minio.Options{
		Creds: credentials.NewStaticV4(string(keys[v1alpha1.S3AccessKeyIDKey]), string(keys[v1alpha1.S3SecretAccessKeyKey]), ""),
	}))
	Eventually(admin.MakeBucket).WithArguments(ctx, "runs", minio.MakeBucketOptions{}).Should(Succeed())

	r := newRun(shell("mkdir -p out && head -c 9000000 /dev/urandom >out/big")).under(`{profile: coding, gating: {default: allow}}`).start().succeeds()
	Expect(r.get().Status.Outputs.S3.Key).To(HavePrefix(namespace + "/"))
	dir := GinkgoT().TempDir()
	pluginPrints("cp", r.name+":out", dir, "--s3-endpoint="+address, boundUser("viewer")) // Only pods can resolve the endpoint.
	Expect(os.ReadFile(dir + "/big")).To(HaveLen(9_000_000))
})
