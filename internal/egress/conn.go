package egress

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// wire counts a connection's bytes, and fails it once it has been idle in both directions.
type wire struct {
	net.Conn
	read, written atomic.Int64
}

func (w *wire) Read(p []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(idleTimeout))
	n, err := w.Conn.Read(p)
	w.read.Add(int64(n))
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(idleTimeout))
	// Counted ahead, as the answer may be recorded before this goroutine runs again.
	w.written.Add(int64(len(p)))
	n, err := w.Conn.Write(p)
	w.written.Add(int64(n - len(p)))
	return n, err
}

func (w *wire) CloseWrite() error { return closeWrite(w.Conn) }

// rewound is a connection that is read through another reader.
type rewound struct {
	net.Conn
	reader io.Reader
}

func (r rewound) Read(p []byte) (int, error) { return r.reader.Read(p) }

func (r rewound) CloseWrite() error { return closeWrite(r.Conn) }

// unread puts back what a buffer has read ahead.
func unread(conn net.Conn, buffer *bufio.Reader) net.Conn {
	ahead, _ := buffer.Peek(buffer.Buffered())
	return rewound{conn, io.MultiReader(bytes.NewReader(ahead), conn)}
}

// closeWrite tells the other side that nothing more will come.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// closeAfter closes conn unless it is stopped in time. A deadline would not do: a wire renews it.
func closeAfter(conn net.Conn, d time.Duration) (stop func() bool) {
	return time.AfterFunc(d, func() { _ = conn.Close() }).Stop
}
