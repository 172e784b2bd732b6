package s3store

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/internal/egress"
)

// pathStyleRefusals are the error codes with which a server asks for virtual-hosted style: BUCKET.HOST/KEY in place of
// HOST/BUCKET/KEY.
var pathStyleRefusals = []string{
	"PathStyleRequestNotAllowed", // CoreWeave
	"PathStyleDomainForbidden",   // Tencent COS
	"SecondLevelDomainForbidden", // Alibaba OSS
	"VirtualHostDomainRequired",  // Huawei OBS
	"InvalidPathAccess",          // Volcengine TOS
}

// Addressing remembers whether a server needs a bucket's name in the host name. The objects of one bucket may share it.
// The zero value is ready for use, and is safe for concurrent use.
type Addressing struct{ known, virtualHosted atomic.Bool }

// send makes a request. If the server refuses path style, send repeats the request in virtual-hosted style, which the
// session then keeps. Only this refusal leads to another host, and the server cannot choose that host.
func (s *session) send(request func() error) error {
	err := request()
	if !s.virtualHosted && slices.Contains(pathStyleRefusals, minio.ToErrorResponse(err).Code) {
		if err := s.setClient(true); err != nil {
			return err
		}
		s.object.config.Addressing.virtualHosted.Store(true)
		err = request()
	}
	if err == nil || minio.ToErrorResponse(err).StatusCode/100 == 4 {
		s.object.config.Addressing.known.Store(true)
	}
	return err
}

// learnAddressing asks the server for an object that does not exist, unless the server has answered before. It comes
// before signing a link, which sends no request, and before a large body, whose refusal may show only as a broken
// connection. The keys need no right to read, as any answer will do.
func (s *session) learnAddressing(ctx context.Context) error {
	addressing := s.object.config.Addressing
	if !addressing.known.Load() {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		err := s.send(func() error {
			body, _, _, err := s.client.GetObject(ctx, s.Bucket, s.probeKey(), minio.GetObjectOptions{})
			if err != nil {
				return err
			}
			return body.Close()
		})
		if !addressing.known.Load() {
			return s.describeError(err)
		}
	}
	if addressing.virtualHosted.Load() && !s.virtualHosted { // Another session has learned it since this one began.
		return s.describeError(s.setClient(true))
	}
	return nil
}

// bucketHost returns the bucket's name in DNS. That name is always one label below the endpoint's, so a run's author
// cannot use the bucket's name to leave the domain that a guardrail allows.
func (o *Object) bucketHost() (string, error) {
	server := cmp.Or(o.tunnelTo, o.endpoint).Hostname()
	name := o.config.Bucket + "." + server
	switch {
	case net.ParseIP(server) != nil:
		return "", errors.New("the server needs the bucket's name in the host name; give its name in DNS as the endpoint, not its IP address")
	case len(validation.IsDNS1123Label(o.config.Bucket)) > 0:
		return "", errors.New("the server needs the bucket's name in the host name; use a bucket whose name has only lower-case letters, digits and hyphens")
	case o.isMetadata(name): // Behind a proxy, the dialer does not see the name.
		return "", egress.ErrMetadata
	}
	return name, nil
}

// tunnel sends each request to one address. It keeps the Host header, which the signature covers.
type tunnel struct {
	address string
	next    http.RoundTripper
}

func (t tunnel) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Host, request.URL.Host = cmp.Or(request.Host, request.URL.Host), t.address
	return t.next.RoundTrip(request)
}
