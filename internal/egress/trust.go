package egress

import (
	"crypto/x509"
	"errors"
)

// TrustPool returns the system's CAs together with the CAs in a PEM bundle, which may be empty. The error has no subject, so
// the caller must put the bundle's name before it: "ca.crt holds no certificate in PEM".
func TrustPool(bundle string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool() // The image may have no CAs, and the bundle may be enough.
	}
	if bundle != "" && !roots.AppendCertsFromPEM([]byte(bundle)) {
		return nil, errors.New("holds no certificate in PEM")
	}
	return roots, nil
}
