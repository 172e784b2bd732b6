package toolbox

import (
	"context"
	"io"
	"net"
)

// maxRelays limits the connections to the proxy that one call has open at a time.
const maxRelays = 128

// relayTo returns a function that relays a sandbox's connection to the agent's socket, until either
// side closes or ctx ends. It returns nil if socket is empty.
func relayTo(ctx context.Context, socket string) func(net.Conn) {
	if socket == "" {
		return nil
	}
	slots := make(chan struct{}, maxRelays)
	return func(inner net.Conn) {
		defer func() { _ = inner.Close() }()
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			refuse(inner, "this call has too many connections open")
			return
		}
		var dialer net.Dialer
		outer, err := dialer.DialUnix(ctx, "unix", nil, &net.UnixAddr{Net: "unix", Name: socket})
		if err != nil {
			refuse(inner, "the proxy does not answer")
			return
		}
		defer func() { _ = outer.Close() }()
		defer context.AfterFunc(ctx, func() { _, _ = inner.Close(), outer.Close() })()
		go func() {
			_, _ = io.Copy(outer, inner)
			_ = outer.CloseWrite()
		}()
		_, _ = io.Copy(inner, outer)
	}
}

func refuse(conn net.Conn, reason string) {
	_, _ = io.WriteString(conn, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n\r\nGatehouse: "+reason+".\n")
}
