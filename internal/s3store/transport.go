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

func (o *Object) transport(caBundle string) (*http.Transport, error) {
	roots, err := egress.TrustPool(caBundle)
	if err != nil {
		return nil, fmt.Errorf("%s %w", v1alpha1.AuthorityKey, err)
	}
	roots.AppendCertsFromPEM([]byte(o.config.Authorities))
	proxy := o.config.Proxy
	if proxy == nil {
		proxy = http.ProxyFromEnvironment
	}
	return &http.Transport{
		Proxy:                 proxy,
		DialContext:           (&net.Dialer{Timeout: connectTimeout, Control: egress.MetadataGuard(o.isMetadata)}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots, ServerName: o.config.ServerName},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: responseTimeout,
		IdleConnTimeout:       connectTimeout,
		// The recorded digest covers the stored, compressed bytes.
		DisableCompression: true,
	}, nil
}
