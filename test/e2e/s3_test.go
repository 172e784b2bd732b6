package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// forwardS3 returns an address on this machine that leads to the spec's S3 server.
func forwardS3() string {
	GinkgoHelper()
	return "http://" + forwardPort(namespace, "pod/s3", "8333")
}

var _ = Describe("outputs.s3", Label("s3"), func() {
	It("waits for its server, takes more than ConfigMaps would, and is read by the plugin", func(ctx SpecContext) {
		kubectl("apply", "-f", "testdata/s3/secret.yaml")
		r := newRun(shell("mkdir -p out && head -c 20000000 /dev/urandom >out/big && sha256sum <out/big >out/sum && env >out/env")).
			under(`{profile: coding, gating: {default: allow}}`)
		r.spec.Outputs.S3 = &v1alpha1.S3Store{
			Endpoint: "http://s3." + namespace + ":8333", Bucket: "runs", Prefix: "e2e", SecretRef: v1alpha1.SecretReference{Name: "s3"},
		}
		r.start().stalls(v1alpha1.ReasonOutputsNotStored, "the bucket runs")
		Expect(r.get().Status.Usage.Turns).To(BeZero())

		kubectl("apply", "-f", "testdata/s3/server.yaml")
		kubectl("wait", "pod/s3", "--for=condition=Ready", "--timeout=90s")
		address := forwardS3()
		keys := get[corev1.Secret]("secret", "s3").Data
		admin := must(minio.New(strings.TrimPrefix(address, "http://"), &minio.Options{
			Creds: credentials.NewStaticV4(string(keys[v1alpha1.S3AccessKeyIDKey]), string(keys[v1alpha1.S3SecretAccessKeyKey]), ""),
		}))
		Eventually(admin.MakeBucket).WithArguments(ctx, "runs", minio.MakeBucketOptions{}).Should(Succeed())
		ended := r.succeeds().get()
		Expect(ended.Status.Outputs.ConfigMaps).To(BeEmpty())
		Expect(ended.Status.Outputs.S3.Key).To(Equal(fmt.Sprintf("e2e/%s/%s-%s.tar.gz", namespace, r.name, ended.UID)))

		dir, endpoint := GinkgoT().TempDir(), "--s3-endpoint="+address
		pluginPrints("cp", r.name+":out", dir, endpoint)
		big, err := os.ReadFile(dir + "/big")
		Expect(err).NotTo(HaveOccurred())
		Expect(big).To(HaveLen(20_000_000))
		Expect(os.ReadFile(dir + "/sum")).To(HavePrefix("%x", sha256.Sum256(big)))
		Expect(os.ReadFile(dir + "/env")).NotTo(ContainSubstring("s3-e2e-"))
		Expect(pluginPrints("logs", r.name, endpoint)).To(ContainSubstring("/dev/urandom"))

		By("refusing a viewer, who may not read the Secret")
		viewer := boundUser("viewer")
		Expect(pluginFails("cp", r.name, dir, viewer)).To(ContainSubstring("Secret cannot be read"))
		Eventually(pods).Should(BeEmpty())
		Expect(pluginFails("logs", r.name, viewer)).To(ContainSubstring("Secret cannot be read"))
	})
})
