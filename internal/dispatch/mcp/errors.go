package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxErrorBody bounds what is read of a response that has an error status.
const maxErrorBody = 64 << 10

var (
	// refusalCodes are the JSON-RPC errors that say that the request itself was not acceptable. CodeParseError and
	// CodeInvalidRequest are left out, because the SDK also makes them when it cannot read a program's response.
	refusalCodes = []int64{jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams, sdk.CodeHeaderMismatch, sdk.CodeUnsupportedProtocolVersion}
	// midwayCodes are the JSON-RPC errors that a tool may raise after it has started, whatever the HTTP status is.
	midwayCodes = []int64{jsonrpc.CodeInternalError, sdk.CodeMissingRequiredClientCapabilities}
	// refusalStatuses are the HTTP statuses that say that the request was not processed.
	refusalStatuses = []int{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusNotAcceptable, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType,
		http.StatusUnprocessableEntity, http.StatusTooManyRequests, http.StatusRequestHeaderFieldsTooLarge,
	}
)

// serverError is a server's negative response: an HTTP status, a JSON-RPC error, or both.
type serverError struct {
	// status is 0 unless the HTTP status was a redirect or an error.
	status   int
	location string
	reason   *jsonrpc.Error
}

// readServerError reads and closes a failed response. The SDK would drop the JSON-RPC error if its id is null, or if the
// status is one that is usually retried.
func readServerError(response *http.Response) *serverError {
	defer func() { _ = response.Body.Close() }()
	failure := &serverError{status: response.StatusCode, location: response.Header.Get("Location")}
	var message struct{ Error *jsonrpc.Error }
	if json.NewDecoder(io.LimitReader(response.Body, maxErrorBody)).Decode(&message) == nil {
		failure.reason = message.Error
	}
	return failure
}

// asServerError returns the server's response in an error of the SDK, or nil if no response came.
func asServerError(err error) *serverError {
	if failure, found := errors.AsType[*serverError](err); found {
		return failure
	}
	// The SDK wraps a transportError in a JSON-RPC error of its own.
	if _, found := errors.AsType[*transportError](err); found {
		return nil
	}
	if reason, found := errors.AsType[*jsonrpc.Error](err); found {
		return &serverError{reason: reason}
	}
	return nil
}

func (e *serverError) Error() string {
	message := "it answered"
	if e.status != 0 {
		message += fmt.Sprintf(" %d %s", e.status, http.StatusText(e.status))
	}
	if e.reason != nil {
		message += fmt.Sprintf(": %s (code %d)", e.reason.Message, e.reason.Code)
		// The data is encoded again, so that a credential in it has a spelling that is masked.
		var data any
		if json.Unmarshal(e.reason.Data, &data) == nil && data != nil {
			encoded, _ := json.Marshal(data)
			message += " " + string(encoded)
		}
	}
	switch {
	case e.status/100 == 3:
		message += fmt.Sprintf(", and no redirect is followed; if %.200q is meant, give that as its url", e.location)
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		message += "; check its credential"
	}
	return message
}

func (e *serverError) hasCode(codes ...int64) bool {
	return e.reason != nil && slices.Contains(codes, e.reason.Code)
}

// isRefusal reports whether the server says that it did not act on the request.
func (e *serverError) isRefusal() bool {
	if e.status == 0 {
		return e.hasCode(refusalCodes...)
	}
	return slices.Contains(refusalStatuses, e.status) && !e.hasCode(midwayCodes...)
}

// transportError says that an HTTP request got no response.
type transportError struct {
	error
	// connected is false if there never was a connection to send the request on.
	connected bool
}

// NotSent reports whether an error of Call means that the call cannot have reached the server.
func NotSent(err error) bool {
	failure, found := errors.AsType[*transportError](err)
	return found && !failure.connected
}
