package certs

import (
	"crypto/x509"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCerts(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Certs")
}

var _ = Describe("A keyring", func() {
	const host = "gatehouse.system.svc"
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	renewed := func(ring keyring, host string, now time.Time) keyring {
		GinkgoHelper()
		next, err := ring.renewed(host, now)
		Expect(err).NotTo(HaveOccurred())
		return next
	}
	// verify is what a client that was given a bundle makes of the certificate that is served.
	verify := func(ring keyring, bundle []byte, host string, now time.Time) error {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(bundle)
		_, err := ring.serving(now).Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now})
		return err
	}

	It("serves for years what a client with a bundle eight weeks old trusts", func() {
		var ring keyring
		var bundles [][]byte
		served := map[string]bool{}
		for week := range 3 * 52 {
			now := start.Add(time.Duration(week) * 7 * day)
			ring = renewed(ring, host, now)
			bundles = append(bundles, ring.bundle())
			Expect(verify(ring, bundles[max(0, week-8)], host, now)).To(Succeed(), "week %d", week)
			Expect(ring).To(Or(HaveLen(1), HaveLen(2)))
			served[ring.serving(now).Leaf.SerialNumber.String()] = true
		}
		Expect(served).To(HaveLen(4))
	})

	It("is left alone until a renewal is due", func() {
		ring := renewed(nil, host, start)
		Expect(renewed(ring, host, start.Add(lifetime-renewBefore-time.Second))).To(Equal(ring))
		Expect(renewed(ring, host, start.Add(lifetime-renewBefore))).To(HaveLen(2))
	})

	It("is trusted by a client whose clock is behind", func() {
		ring := renewed(nil, host, start)
		Expect(verify(ring, ring.bundle(), host, start.Add(-30*time.Minute))).To(Succeed())
	})

	DescribeTable("replaces what it cannot use",
		func(newHost string, later time.Duration) {
			ring := renewed(nil, host, start)
			ring["junk"] = []byte("not PEM")
			now := start.Add(later)
			ring = renewed(ring, newHost, now)
			Expect(ring).To(HaveLen(1))
			Expect(verify(ring, ring.bundle(), newHost, now)).To(Succeed())
		},
		Entry("only junk", host, day),
		Entry("an expired certificate", host, 2*lifetime),
		Entry("a certificate for another name", "other.system.svc", time.Duration(0)),
		Entry("a certificate for a name, when the host is an address", "127.0.0.1", day),
	)
})
