//go:build linux

package s3store_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/s3store"
	"gatehouse.dev/gatehouse/internal/s3store/s3test"
)

func TestS3Store(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "S3 store")
}

var (
	server *s3test.Server
	config s3store.Config
	secret map[string]string
)

var _ = BeforeSuite(func() { server = s3test.Start() })

var _ = BeforeEach(func() {
	secret = map[string]string{v1alpha1.S3AccessKeyIDKey: s3test.Writer, v1alpha1.S3SecretAccessKeyKey: s3test.SecretKey}
	config = s3store.Config{
		Endpoint: server.URL, S3Object: v1alpha1.S3Object{Bucket: s3test.Bucket, Key: "läufe 1+/" + rand.Text()},
		Secret: func(key string) (string, error) { return secret[key], nil },
	}
})

func object() *s3store.Object {
	GinkgoHelper()
	o, err := s3store.New(config)
	Expect(err).To(Succeed())
	return o
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.Read(content) // It never fails.
	return content
}

func writing(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

func expectNothingStored() {
	GinkgoHelper()
	Expect(server.Get(config.Key)).Error().To(MatchError(ContainSubstring("does not exist")))
	Expect(server.Unfinished(config.Key)).To(BeEmpty())
}

var _ = DescribeTable("An object comes back as it was stored", func(ctx context.Context, size int) {
	content := noise(size)
	Expect(object().Upload(ctx, writing(content))).To(Equal(&v1alpha1.StoredOutputs{
		S3: &config.S3Object, Bytes: int64(size), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(content)),
	}))
	secret[v1alpha1.S3AccessKeyIDKey] = s3test.Reader
	var back bytes.Buffer
	Expect(object().Download(ctx, &back, math.MaxInt64)).To(Succeed())
	Expect(bytes.Equal(back.Bytes(), content)).To(BeTrue())
}, Entry("small", 100), Entry("of just one part", s3store.PartSize), Entry("of three parts", 2*s3store.PartSize+1))

var _ = It("probes with keys that can only write, and leaves nothing", func(ctx context.Context) {
	server.Drop(func(r *http.Request) bool { return r.Method == http.MethodGet })
	config.Region = "us-east-1"
	Expect(object().Probe(ctx)).To(Succeed())
	expectNothingStored()
	config.Key += ".probe"
	expectNothingStored()
})

var _ = DescribeTable("A probe finds what only a large archive needs", func(ctx context.Context, method, parameter string) {
	server.Refuse(http.StatusForbidden, "AccessDenied", func(r *http.Request) bool { return r.Method == method && r.URL.Query().Has(parameter) })
	Expect(object().Upload(ctx, writing(noise(10)))).Error().To(Succeed())
	Expect(object().Probe(ctx)).To(And(MatchError(s3store.ErrUnavailable), MatchError(ContainSubstring("kms:Decrypt"))))
	Expect(server.Unfinished(config.Key + ".probe")).To(BeEmpty())
},
	Entry("to begin a multipart upload", http.MethodPost, "uploads"),
	Entry("to send a part, which under SSE-KMS takes kms:Decrypt", http.MethodPut, "partNumber"),
	Entry("to complete the upload", http.MethodPost, "uploadId"),
)

var _ = It("probes with keys that may not abort an upload", func(ctx context.Context) {
	server.Refuse(http.StatusForbidden, "AccessDenied", func(r *http.Request) bool { return r.Method == http.MethodDelete })
	Expect(object().Probe(ctx)).To(Succeed())
})

var _ = It("names the size that a proxy must accept", func(ctx context.Context) {
	server.Refuse(http.StatusRequestEntityTooLarge, "TooLarge", func(r *http.Request) bool { return r.ContentLength > 100 })
	Expect(object().Upload(ctx, writing(noise(101)))).Error().To(MatchError(ContainSubstring("accept requests of 16 MiB")))
})

var _ = DescribeTable("A probe and an upload both name the cause", func(ctx context.Context, spoil func(), cause string) {
	GinkgoT().Setenv(v1alpha1.S3AccessKeyIDKey, s3test.Writer)
	GinkgoT().Setenv(v1alpha1.S3SecretAccessKeyKey, s3test.SecretKey)
	spoil()
	named := And(MatchError(s3store.ErrUnavailable), MatchError(ContainSubstring(cause)))
	Expect(object().Probe(ctx)).To(named)
	Expect(object().Upload(ctx, writing(noise(10)))).Error().To(named)
	expectNothingStored()
},
	Entry("a wrong key", func() { secret[v1alpha1.S3SecretAccessKeyKey] = "wrong" }, "check AWS_SECRET_ACCESS_KEY"),
	Entry("an unknown ID", func() { secret[v1alpha1.S3AccessKeyIDKey] = "nobody" }, "check AWS_ACCESS_KEY_ID"),
	Entry("no keys but the environment's", func() { clear(secret) }, "AWS_ACCESS_KEY_ID is empty"),
	Entry("no right to write", func() { secret[v1alpha1.S3AccessKeyIDKey] = s3test.Reader }, "AccessDenied"),
	Entry("a missing bucket", func() { config.Bucket = "missing" }, "the bucket missing at"),
	Entry("a server that is away", func() { server.GoAway() }, "the bucket runs at"),
	Entry("an unknown authority", func() { config.Endpoint = server.TLSURL }, "unknown authority"),
	Entry("a ca.crt that is none", func() { secret[v1alpha1.AuthorityKey] = "text" }, "ca.crt holds no certificate"),
)

var _ = DescribeTable("A private authority is trusted", func(ctx context.Context, give func()) {
	config.Endpoint = server.TLSURL
	give()
	Expect(object().Upload(ctx, writing([]byte("x")))).To(HaveField("Bytes", int64(1)))
},
	Entry("from the Secret", func() { secret[v1alpha1.AuthorityKey] = server.Authority }),
	Entry("from the cluster", func() { config.Authorities = server.Authority }),
)

var _ = It("aborts an upload that the caller gives up", func(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := object().Upload(ctx, func(w io.Writer) error {
		Expect(writing(noise(s3store.PartSize + 1))(w)).To(Succeed())
		Expect(server.Unfinished(config.Key)).To(HaveLen(1))
		cancel()
		return errors.New("given up")
	})
	Expect(err).To(MatchError("given up"))
	expectNothingStored()
})

var _ = It("aborts an upload that failed during an outage, once the server is back", func(ctx context.Context) {
	o := object()
	_, err := o.Upload(ctx, func(w io.Writer) error {
		defer server.GoAway()
		return writing(noise(s3store.PartSize + 1))(w)
	})
	Expect(err).To(MatchError(s3store.ErrUnavailable))
	Expect(server.Unfinished(config.Key)).To(HaveLen(1))
	server.Restore()
	Expect(o.Upload(ctx, writing([]byte("again")))).Error().To(Succeed())
	Expect(server.Get(config.Key)).To(BeEquivalentTo("again"))
	Expect(server.Unfinished(config.Key)).To(BeEmpty())
})

var _ = It("repeats no key that a server echoes", func(ctx context.Context) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprintf(w, "<Error><Code>No</Code><Message>%s %s</Message></Error>", r.Header.Get("X-Amz-Security-Token"), r.Header.Get("Authorization"))
	}))
	defer echo.Close()
	config.Endpoint, secret[v1alpha1.S3SessionTokenKey] = echo.URL, strings.Repeat("token", 200)
	Expect(object().Probe(ctx)).To(MatchError(ContainSubstring("No: [redacted] AWS4-HMAC-SHA256 Credential=[redacted]/")))
})

var _ = It("does not connect where a name leads to a metadata service", func(ctx context.Context) {
	var reached atomic.Bool
	server.Drop(func(*http.Request) bool { reached.Store(true); return false })
	config.Endpoint = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	o := object()
	Expect(o.MayDial("169.254.169.254:80")).NotTo(Succeed())
	Expect(o.MayDial("[fe80::a9fe:a9fe%eth0]:80")).NotTo(Succeed())
	o.TreatAsMetadata("127.0.0.1")
	o.TreatAsMetadata("::1")
	Expect(o.Probe(ctx)).To(And(MatchError(ContainSubstring("metadata service")), Not(MatchError(s3store.ErrUnavailable))))
	Expect(reached.Load()).To(BeFalse())
})

var _ = DescribeTable("A session token goes over plain HTTP only to a host that is not public", func(ctx context.Context, token, address string, sent bool) {
	var reached atomic.Bool
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Store(true)
		w.WriteHeader(http.StatusForbidden)
	}))
	DeferCleanup(store.Close)
	config.Endpoint, secret[v1alpha1.S3SessionTokenKey] = store.URL, token
	o := object()
	o.ResolveHostTo(address)
	err := o.Probe(ctx)
	Expect([]bool{reached.Load(), errors.Is(err, egress.ErrCleartext)}).To(HaveExactElements(sent, !sent), "%v", err)
},
	Entry(nil, "token", "93.184.216.34", false),
	Entry(nil, "token", "10.0.0.1", true),
	Entry("and keys, which only sign, to any", "", "93.184.216.34", true),
)
