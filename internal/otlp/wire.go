package otlp

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// Messages are read field by field. The generated types of the responses import gRPC, and decoding a request into its
// types could take a hundred times its size.

// partialSuccess reads an ExportTraceServiceResponse.
func partialSuccess(response []byte) (rejectedSpans int64, errorMessage []byte) {
	partial := lastField(response, 1)
	count, _ := protowire.ConsumeVarint(lastField(partial, 1))
	return int64(count), lastField(partial, 2)
}

// statusMessage reads the google.rpc.Status that comes with a failure.
func statusMessage(response []byte) []byte { return lastField(response, 2) }

// AllInTrace reports whether an ExportTraceServiceRequest is well-formed, and has only spans of one trace.
func AllInTrace(request, traceID []byte) bool {
	const (
		resourceSpans, scopeSpans, spans, spanTraceID = 1, 2, 2, 1
		// Some receivers still read spans from this removed field.
		librarySpans = 1000
	)
	inTrace := func(span []byte) bool {
		return bytes.Equal(lastField(span, spanTraceID), traceID) &&
			allFields(span, spanTraceID, func(id []byte) bool { return bytes.Equal(id, traceID) })
	}
	scopeInTrace := func(scope []byte) bool { return allFields(scope, spans, inTrace) }
	return allFields(request, resourceSpans, func(resource []byte) bool {
		return allFields(resource, scopeSpans, scopeInTrace) && allFields(resource, librarySpans, scopeInTrace)
	})
}

// lastField returns the value of a field, or nil if the message lacks it or is malformed.
func lastField(message []byte, number protowire.Number) (last []byte) {
	if !allFields(message, number, func(value []byte) bool { last = value; return true }) {
		return nil
	}
	return last
}

// allFields reports whether a message is well-formed, and accept returns true for each value of a field.
func allFields(message []byte, number protowire.Number, accept func(value []byte) bool) bool {
	for len(message) > 0 {
		found, kind, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 || kind == protowire.StartGroupType {
			return false
		}
		message = message[tagSize:]
		size := protowire.ConsumeFieldValue(found, kind, message)
		if size < 0 {
			return false
		}
		value := message[:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if found == number && !accept(value) {
			return false
		}
		message = message[size:]
	}
	return true
}
