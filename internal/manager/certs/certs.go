// Package certs issues and rotates the manager's serving certificates, so that the cluster needs no cert-manager. One
// Secret holds all certificates, and clients trust them all. A new certificate is trusted for 60 days before it is
// served, so running agents keep trusting the gateway.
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

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	day      = 24 * time.Hour
	lifetime = 365 * day
	// A successor is issued renewBefore a certificate expires, and is served from switchBefore the expiry.
	renewBefore  = 90 * day
	switchBefore = 30 * day
)

// keyring is the Secret's data. Each value is one certificate chain and its private key, as PEM.
type keyring map[string][]byte

// bundle returns the certificates that clients must trust, as PEM. It runs for every reconcile of a run that has a
// pod, so it does not parse the private keys.
func (k keyring) bundle() ([]byte, error) {
	var leaves []*x509.Certificate
	for _, name := range slices.Sorted(maps.Keys(k)) {
		if chain, err := certutil.ParseCertsPEM(k[name]); err == nil {
			leaves = append(leaves, chain[0])
		}
	}
	return certutil.EncodeCertificates(leaves...)
}

// serving returns the oldest certificate that is not about to expire, or nil.
func (k keyring) serving(now time.Time) (oldest *tls.Certificate) {
	for _, data := range k {
		cert, err := tls.X509KeyPair(data, data)
		if err == nil && cert.Leaf.NotAfter.Sub(now) > switchBefore && (oldest == nil || cert.Leaf.NotAfter.Before(oldest.Leaf.NotAfter)) {
			oldest = &cert
		}
	}
	return oldest
}

// renewed returns the keyring without the certificates that are expired, unreadable or for another host, and with a new
// certificate if one is due.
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
	issued, err := issue(host, now.Add(lifetime))
	if err != nil {
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	next[now.UTC().Format("20060102T150405")+".pem"] = issued
	return next, nil
}

// issue returns a self-signed certificate and its key, as PEM. Each run makes several handshakes, and client-go's
// generator makes only RSA keys, with which each costs the manager a millisecond or more.
func issue(host string, expiry time.Time) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "gatehouse"},
		NotBefore: time.Now().Add(-time.Hour), // Clocks may differ.
		NotAfter:  expiry,
		KeyUsage:  x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: signed}), private...), err
}
