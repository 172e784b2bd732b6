package s3store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/minio/minio-go/v7"

	"gatehouse.dev/gatehouse/internal/egress"
)

// maxLocation bounds the answer that names a bucket's region, which the client reads into memory.
const maxLocation = 64 << 10

// guardedTransport is the transport of a Guarded object.
type guardedTransport struct{ egress.RemoteOnly }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RemoteOnly.RoundTrip(request)
	if err == nil && request.URL.Query().Has("location") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxLocation)
	}
	return response, err
}

// guard returns the transport for an object's requests.
func (o *Object) guard(transport *http.Transport) http.RoundTripper {
	if !o.config.Guarded {
		return transport
	}
	return guardedTransport{egress.RemoteOnly{Base: transport, Resolver: o.resolver}}
}

// ownWords describes an error with nothing that the server sent. Even the errors of net/http quote a server's bytes.
func ownWords(err error) string {
	response := minio.ToErrorResponse(err)
	switch {
	case fixByCode[response.Code] != "":
		return response.Code + "; " + fixByCode[response.Code]
	case response.StatusCode != 0:
		return fmt.Sprintf("it answers with the status %d", response.StatusCode)
	case errors.Is(err, egress.ErrLocal):
		return egress.ErrLocal.Error()
	case errors.Is(err, egress.ErrMetadata):
		return egress.ErrMetadata.Error()
	case errors.As(err, new(*net.DNSError)):
		return "its name cannot be resolved"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "its certificate is expired, for another name, or from an unknown authority"
	case errors.Is(err, context.DeadlineExceeded):
		return "it did not answer in time"
	}
	return "it cannot be reached, or does not answer as an S3 server does"
}
