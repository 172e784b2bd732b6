package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// maxConnections bounds the descriptors of the toolbox that one call can take up.
const maxConnections = 256

// proxyAddress is where a process finds its proxy. The port is above those that the kernel hands out.
var proxyAddress = netip.MustParseAddrPort("127.0.0.1:61080")

// listenAndBecome is the helper under bubblewrap. It opens the proxy's port on the sandbox's own
// loopback and leaves the listening to the toolbox.
func listenAndBecome(control int, argv []string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		address := &unix.SockaddrInet4{Addr: proxyAddress.Addr().As4(), Port: int(proxyAddress.Port())}
		err = errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN), handOver(control, fd), withholdDescriptors())
	}
	if err != nil {
		return fmt.Errorf("opening the proxy's port: %w", err)
	}
	return become(argv)
}

// proxy passes one call's connections to its Proxy.
type proxy struct {
	handle func(net.Conn)
	// open has an element for each connection.
	open chan struct{}
}

func newProxy(handle func(net.Conn)) proxy {
	return proxy{handle, make(chan struct{}, maxConnections)}
}

// pass takes a connection for which there is an element in open. It ends with the call at the latest.
func (p proxy) pass(ctx context.Context, conn net.Conn) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		defer stop()
		defer func() { <-p.open }()
		p.handle(conn)
	}()
}

// serve accepts connections on a listening socket until ctx ends.
func (p proxy) serve(ctx context.Context, socket *os.File) {
	listener, err := net.FileListener(socket)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		select {
		case p.open <- struct{}{}:
		case <-ctx.Done():
			return
		}
		conn, err := listener.Accept()
		if err != nil {
			_ = listener.Close()
			return
		}
		p.pass(ctx, conn)
	}
}

// dial returns a TCP socket that is connected to the proxy.
func (p proxy) dial(ctx context.Context) (*os.File, error) {
	select {
	case p.open <- struct{}{}:
	default:
		return nil, unix.ECONNREFUSED
	}
	near, far, err := connectedPair()
	if err != nil {
		<-p.open
		return nil, err
	}
	defer func() { _ = far.Close() }()
	p.pass(ctx, near)
	return far.File()
}

// connectedPair returns both ends of a TCP connection. A unix socket would refuse the options that clients set.
func connectedPair() (near, far *net.TCPConn, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: proxyAddress.Addr().AsSlice()})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = listener.Close() }()
	if far, err = net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr)); err != nil {
		return nil, nil, err
	}
	for {
		if near, err = listener.AcceptTCP(); err != nil {
			return nil, nil, errors.Join(err, far.Close())
		}
		if near.RemoteAddr().String() == far.LocalAddr().String() {
			return near, far, nil
		}
		// Something else in the pod was quicker.
		_ = near.Close()
	}
}
