//go:build linux

package s3store_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/s3store"
	"gatehouse.dev/gatehouse/internal/s3store/s3test"
)

var _ = Describe("A server that refuses path style", func() {
	const bucketHost = s3test.Bucket + "." + s3test.Domain
	var mu sync.Mutex
	var asked []string
	// hosts returns the hosts that the client has wanted to reach since the last call.
	hosts := func() (all []string) {
		mu.Lock()
		defer mu.Unlock()
		all, asked = asked, nil
		return all
	}
	BeforeEach(func() {
		hosts()
		secret[v1alpha1.S3AccessKeyIDKey] = s3test.ReaderAndWriter
		config.Endpoint = "http://" + s3test.Domain
		config.Proxy = func(r *http.Request) (*url.URL, error) {
			mu.Lock()
			defer mu.Unlock()
			asked = append(asked, r.URL.Host)
			return url.Parse(server.URL)
		}
		server.Refuse(http.StatusBadRequest, "PathStyleRequestNotAllowed", s3test.InPathStyle)
	})

	DescribeTable("is probed, written, read and linked to", func(ctx context.Context, status int, code, region string, size int) {
		server.Refuse(status, code, s3test.InPathStyle)
		config.Region = region
		content := noise(size)
		Expect(object().Probe(ctx)).To(Succeed())
		Expect(object().Upload(ctx, writing(content))).Error().To(Succeed())
		link, err := object().Link(ctx)
		Expect(link, err).To(HavePrefix("http://" + bucketHost + "/"))

		var byKeys, byLink bytes.Buffer
		Expect(object().Download(ctx, &byKeys, math.MaxInt64)).To(Succeed())
		Expect(object().DownloadLink(ctx, link, false, &byLink, math.MaxInt64)).To(Succeed())
		Expect([]bool{bytes.Equal(byKeys.Bytes(), content), bytes.Equal(byLink.Bytes(), content)}).To(HaveEach(true))
	},
		Entry("as CoreWeave", http.StatusBadRequest, "PathStyleRequestNotAllowed", "us-east-1", s3store.PartSize+1),
		Entry("as Tencent COS, with no region given", http.StatusForbidden, "PathStyleDomainForbidden", "", 10),
	)

	It("is asked in path style only once", func(ctx context.Context) {
		config.Region, config.Addressing = "us-east-1", &s3store.Addressing{}
		Expect(object().Probe(ctx)).To(Succeed())
		hosts()
		Expect(object().Upload(ctx, writing(noise(10)))).Error().To(Succeed())
		Expect(object().Link(ctx)).Error().To(Succeed())
		Expect(hosts()).To(ConsistOf(bucketHost))
	})

	It("gets no link while it cannot say which style it needs", func(ctx context.Context) {
		config.Region = "us-east-1"
		server.GoAway()
		Expect(object().Link(ctx)).Error().To(MatchError(s3store.ErrUnavailable))
	})

	It("is read through a tunnel, with its certificate verified", func(ctx context.Context) {
		Expect(object().Upload(ctx, writing([]byte("work")))).Error().To(Succeed())
		link, err := object().Link(ctx)
		Expect(err).To(Succeed())

		config.Endpoint, config.TunnelTo, config.Authorities = server.TLSURL, "https://"+s3test.Domain, server.Authority
		config.Proxy = func(r *http.Request) (*url.URL, error) {
			if r.URL.Hostname() != "127.0.0.1" {
				return nil, fmt.Errorf("%s is not the tunnel", r.URL.Host)
			}
			return nil, nil
		}
		var read bytes.Buffer
		Expect(object().Download(ctx, &read, math.MaxInt64)).To(Succeed())
		Expect(object().DownloadLink(ctx, link, true, &read, math.MaxInt64)).To(Succeed())
		Expect(read.String()).To(Equal("workwork"))

		config.TunnelTo = "https://other.test"
		Expect(object().Download(ctx, io.Discard, math.MaxInt64)).To(MatchError(ContainSubstring("certificate is valid for")))
	})

	DescribeTable("leads to no other host", func(ctx context.Context, endpoint, bucket, fix string) {
		config.Endpoint, config.Bucket = "http://"+endpoint, bucket
		server.Refuse(http.StatusBadRequest, "PathStyleRequestNotAllowed", func(*http.Request) bool { return true })
		Expect(object().Probe(ctx)).To(MatchError(ContainSubstring(fix)))
		Expect(hosts()).To(HaveEach(endpoint))
	},
		Entry("for a bucket with a dot", s3test.Domain, "admin.internal", "only lower-case letters"),
		Entry("for an IP address", "127.0.0.1", s3test.Bucket, "not its IP address"),
	)

	It("does not lead to a metadata service through a proxy", func(ctx context.Context) {
		o := object()
		o.TreatAsMetadata(bucketHost)
		Expect(o.Probe(ctx)).To(MatchError(egress.ErrMetadata))
		Expect(hosts()).To(HaveEach(s3test.Domain))
	})

	It("is the only kind that leads to the bucket's host", func(ctx context.Context) {
		server.Refuse(http.StatusForbidden, "AccessDenied", s3test.InPathStyle)
		Expect(object().Probe(ctx)).To(MatchError(ContainSubstring("AccessDenied")))
		Expect(hosts()).To(HaveEach(s3test.Domain))
	})

	It("is known by its name if it is Huawei's", func(ctx context.Context) {
		config.Endpoint = "http://obs.test.myhuaweicloud.com"
		server.Refuse(http.StatusNotFound, "NoSuchKey", func(*http.Request) bool { return true })
		Expect(object().Probe(ctx)).NotTo(Succeed())
		Expect(hosts()).To(HaveEach("runs.obs.test.myhuaweicloud.com"))
	})
})
