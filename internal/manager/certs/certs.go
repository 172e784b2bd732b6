// Package certs makes and renews the manager's own serving certificates, so that the cluster needs no
// cert-manager. They are self-signed and kept together in one Secret. Clients trust all of them; a new
// one is trusted for weeks before it is served, so that running pods never meet one they do not know.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"
)

const (
	day      = 24 * time.Hour
	lifetime = 365 * day
	// A successor is made renewBefore a certificate expires, and served from switchBefore that.
	renewBefore  = 90 * day
	switchBefore = 30 * day
	clockSkew    = time.Hour
)

// keyring is the content of the Secret: under each key, one certificate with its private key, as PEM.
type keyring map[string][]byte

// certificates returns those that can be read, the one that expires first in front.
func (k keyring) certificates() []*tls.Certificate {
	var all []*tls.Certificate
	for _, name := range slices.Sorted(maps.Keys(k)) {
		if cert, err := tls.X509KeyPair(k[name], k[name]); err == nil {
			all = append(all, &cert)
		}
	}
	slices.SortStableFunc(all, func(a, b *tls.Certificate) int { return a.Leaf.NotAfter.Compare(b.Leaf.NotAfter) })
	return all
}

// bundle returns the certificates that clients must trust, as PEM.
func (k keyring) bundle() []byte {
	var bundle []byte
	for _, cert := range k.certificates() {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Leaf.Raw})...)
	}
	return bundle
}

// serving returns the oldest certificate that is not about to expire, or nil.
func (k keyring) serving(now time.Time) *tls.Certificate {
	for _, cert := range k.certificates() {
		if cert.Leaf.NotAfter.Sub(now) > switchBefore {
			return cert
		}
	}
	return nil
}

// renewed returns the keyring without what is expired, unreadable or for another host, and with a
// new certificate if one is due.
func (k keyring) renewed(host string, now time.Time) (keyring, error) {
	next, due := keyring{}, true
	for name, data := range k {
		cert, err := tls.X509KeyPair(data, data)
		if err == nil && now.Before(cert.Leaf.NotAfter) && cert.Leaf.VerifyHostname(host) == nil {
			next[name] = data
			due = due && cert.Leaf.NotAfter.Sub(now) <= renewBefore
		}
	}
	if !due {
		return next, nil
	}
	data, err := issue(host, now)
	if err != nil {
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	next[now.UTC().Format("20060102T150405")+".pem"] = data
	return next, nil
}

func issue(host string, now time.Time) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "gatehouse " + now.UTC().Format(time.RFC3339)},
		DNSNames:    []string{host},
		NotBefore:   now.Add(-clockSkew),
		NotAfter:    now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	), nil
}
