package manager

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// maxCABundle leaves room in a pod's annotations, which hold 256 KiB in all.
const maxCABundle = 128 << 10

func checkOutbound(o podspec.Outbound) error {
	return errors.Join(checkProxy(o.Proxy), checkCABundle(o.CABundle))
}

// checkProxy never quotes the URL, which may hold a password.
func checkProxy(proxy string) error {
	if proxy == "" {
		return nil
	}
	if strings.Contains(proxy, "@") {
		return errors.New("outbound.proxy holds a user or a password, which every run's pod would show: use a proxy that needs none")
	}
	if u, err := url.Parse(proxy); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return errors.New("outbound.proxy is not the URL of a proxy: write it as http://HOST:PORT or https://HOST:PORT")
	}
	return nil
}

func checkCABundle(bundle string) error {
	if bundle == "" {
		return nil
	}
	if len(bundle) > maxCABundle {
		return fmt.Errorf("outbound.caBundle has %d bytes, and may have %d: leave out the public authorities, which are trusted anyway", len(bundle), maxCABundle)
	}
	count := 0
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		count++
		if block.Type != "CERTIFICATE" {
			return fmt.Errorf("outbound.caBundle holds a %s, which every run's pod would show: give only certificates", block.Type)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return fmt.Errorf("reading certificate %d of outbound.caBundle: %w", count, err)
		}
	}
	// pem.Decode silently skips a damaged block.
	if count == 0 || count != strings.Count(bundle, "-----BEGIN") {
		return errors.New("outbound.caBundle is not PEM, or is damaged: give whole blocks that start with -----BEGIN CERTIFICATE-----")
	}
	return nil
}

// outboundTransport returns a transport that uses the outbound proxy and trusts the outbound CA bundle.
func outboundTransport(o podspec.Outbound) (http.RoundTripper, error) {
	roots, err := egress.TrustPool(o.CABundle)
	if err != nil {
		return nil, fmt.Errorf("outbound.caBundle %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	transport.Proxy = outboundProxy(o)
	return transport, nil
}

func outboundProxy(o podspec.Outbound) func(*http.Request) (*url.URL, error) {
	proxy := (&httpproxy.Config{HTTPProxy: o.Proxy, HTTPSProxy: o.Proxy, NoProxy: o.NoProxy}).ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
}
