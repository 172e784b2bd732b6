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
	connectTimeout = 10 * time.Second
	answerTimeout  = time.Minute
)

func (o *Object) transport(authority string) (*http.Transport, error) {
	roots, err := egress.TrustPool(authority)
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
		ResponseHeaderTimeout: answerTimeout,
		IdleConnTimeout:       connectTimeout,
		// The digest is that of the bytes as they are stored.
		DisableCompression: true,
	}, nil
}
