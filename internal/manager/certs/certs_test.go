package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"slices"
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
	start := time.Now() // client-go dates the start of a certificate by the real clock

	renewed := func(ring keyring, host string, now time.Time) keyring {
		GinkgoHelper()
		next, err := ring.renewed(host, now)
		Expect(err).NotTo(HaveOccurred())
		return next
	}
	bundleOf := func(ring keyring) []byte {
		GinkgoHelper()
		bundle, err := ring.bundle()
		Expect(err).NotTo(HaveOccurred())
		return bundle
	}
	// verify checks the serving certificate as a client with the given bundle would.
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
			bundles = append(bundles, bundleOf(ring))
			Expect(verify(ring, bundles[max(0, week-8)], host, now)).To(Succeed(), "week %d", week)
			Expect(ring).To(Or(HaveLen(1), HaveLen(2)))
			served[ring.serving(now).Leaf.SerialNumber.String()] = true
		}
		Expect(served).To(HaveLen(4))
	})

	It("is left alone until a renewal is due", func() {
		ring := renewed(nil, host, start)
		expiry := ring.serving(start).Leaf.NotAfter
		Expect(expiry).To(BeTemporally("~", start.Add(lifetime), 2*time.Hour))
		Expect(renewed(ring, host, expiry.Add(-renewBefore-time.Second))).To(Equal(ring))
		Expect(renewed(ring, host, expiry.Add(-renewBefore))).To(HaveLen(2))
	})

	It("goes on serving the certificate that 0.1.0 stored, until clients have had time to trust its successor", func() {
		// 0.1.0 stored a self-signed P-256 leaf and its PKCS #8 key.
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		Expect(err).NotTo(HaveOccurred())
		template := &x509.Certificate{
			DNSNames: []string{host}, NotBefore: start.Add(-time.Hour), NotAfter: start.Add(100 * day),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		leaf, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		Expect(err).NotTo(HaveOccurred())
		private, err := x509.MarshalPKCS8PrivateKey(key)
		Expect(err).NotTo(HaveOccurred())
		oldBundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf})
		stored := keyring{"20260101T000000.pem": slices.Concat(oldBundle, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))}

		Expect(renewed(stored, host, start)).To(Equal(stored))
		Expect(bundleOf(stored)).To(Equal(oldBundle))
		both := renewed(stored, host, start.Add(20*day))
		Expect(verify(both, oldBundle, host, start.Add(69*day))).To(Succeed())
		Expect(verify(both, oldBundle, host, start.Add(71*day))).NotTo(Succeed())
		Expect(verify(both, bundleOf(both), host, start.Add(71*day))).To(Succeed())
	})

	It("is trusted by a client whose clock is behind", func() {
		ring := renewed(nil, host, start)
		Expect(verify(ring, bundleOf(ring), host, start.Add(-30*time.Minute))).To(Succeed())
	})

	DescribeTable("replaces what it cannot use",
		func(newHost string, later time.Duration) {
			ring := renewed(nil, host, start)
			ring["junk"] = []byte("not PEM")
			now := start.Add(later)
			ring = renewed(ring, newHost, now)
			Expect(ring).To(HaveLen(1))
			Expect(verify(ring, bundleOf(ring), newHost, now)).To(Succeed())
		},
		Entry("only junk", host, day),
		Entry("an expired certificate", host, 2*lifetime),
		Entry("a certificate for another name", "other.system.svc", time.Duration(0)),
		Entry("a certificate for a name, when the host is an address", "127.0.0.1", day),
	)
})
