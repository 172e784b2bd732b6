package s3store

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress"
)

const (
	connectTimeout  = 10 * time.Second
	responseTimeout = time.Minute
)

// transport expects serverName in the certificate at the far end of a tunnel. Without a tunnel, it expects each request's host.
func (o *Object) transport(caBundle, serverName string) (*http.Transport, error) {
	if o.tunnelTo == nil || o.tunnelTo.Scheme != "https" {
		serverName = ""
	}
	roots, err := egress.TrustPool(caBundle)
	if err != nil {
		return nil, fmt.Errorf("%s %w", v1alpha1.AuthorityKey, err)
	}
	roots.AppendCertsFromPEM([]byte(o.config.Authorities))
	proxy := o.config.Proxy
	if proxy == nil {
		proxy = http.ProxyFromEnvironment
	}
	dial := o.dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: connectTimeout, Control: egress.MetadataGuard(o.isMetadata)}).DialContext
	}
	return &http.Transport{
		Proxy:                 proxy,
		DialContext:           dial,
		TLSClientConfig:       &tls.Config{RootCAs: roots, ServerName: serverName},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: responseTimeout,
		IdleConnTimeout:       connectTimeout,
		// The recorded digest covers the stored, compressed bytes.
		DisableCompression: true,
	}, nil
}
