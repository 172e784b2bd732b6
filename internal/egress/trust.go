package egress

import (
	"crypto/x509"
	"errors"
)

// TrustPool returns the system's authorities and those in a PEM bundle, which may be empty. Its error reads
// on from the name of the bundle.
func TrustPool(bundle string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool() // the bundle may be all that is needed
	}
	if bundle != "" && !roots.AppendCertsFromPEM([]byte(bundle)) {
		return nil, errors.New("holds no certificate in PEM")
	}
	return roots, nil
}
