package backend

import (
	"context"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

// maxConnections limits how many of the toolbox's descriptors one call can use up.
const maxConnections = 256

// Forwarder hands the proxy connections of one call to its Process.Proxy.
type Forwarder struct {
	handle func(net.Conn)
	// slots is a semaphore with one element for each open connection.
	slots chan struct{}
}

// NewForwarder returns a Forwarder that calls handle with each connection. If handle is nil, Dial always fails.
func NewForwarder(handle func(net.Conn)) Forwarder {
	return Forwarder{handle, make(chan struct{}, maxConnections)}
}

// forward serves a connection for which the caller has taken a slot. The connection is closed when ctx ends.
func (f Forwarder) forward(ctx context.Context, conn net.Conn) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		defer stop()
		defer func() { <-f.slots }()
		f.handle(conn)
	}()
}

// Serve accepts connections on a listening socket until ctx ends.
func (f Forwarder) Serve(ctx context.Context, socket *os.File) {
	listener, err := net.FileListener(socket)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		select {
		case f.slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		conn, err := listener.Accept()
		if err != nil {
			_ = listener.Close()
			return
		}
		f.forward(ctx, conn)
	}
}

// Dial returns a TCP socket that is connected to the proxy.
func (f Forwarder) Dial(ctx context.Context) (*os.File, error) {
	if f.handle == nil {
		return nil, unix.ENETUNREACH
	}
	select {
	case f.slots <- struct{}{}:
	default:
		return nil, unix.ECONNREFUSED
	}
	server, client, err := connectedPair()
	if err != nil {
		<-f.slots
		return nil, err
	}
	defer func() { _ = client.Close() }()
	f.forward(ctx, server)
	return client.File()
}

// connectedPair returns both ends of a TCP connection. A unix socket would refuse the options that clients set.
func connectedPair() (server, client *net.TCPConn, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: podlayout.ProxyAddress.Addr().AsSlice()})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = listener.Close() }()
	if client, err = net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr)); err != nil {
		return nil, nil, err
	}
	for {
		if server, err = listener.AcceptTCP(); err != nil {
			return nil, nil, errors.Join(err, client.Close())
		}
		if server.RemoteAddr().String() == client.LocalAddr().String() {
			return server, client, nil
		}
		// Another process in the pod connected first.
		_ = server.Close()
	}
}
