package egress

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// countingConn counts a connection's bytes, and notes when the last of them passed.
type countingConn struct {
	net.Conn
	read, written atomic.Int64
	lastActive    atomic.Pointer[time.Time]
}

func (c *countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	c.markActive()
	return n, err
}

func (c *countingConn) Write(p []byte) (int, error) {
	// Count before writing, because the response may arrive and be recorded before this goroutine runs again.
	c.written.Add(int64(len(p)))
	n, err := c.Conn.Write(p)
	c.written.Add(int64(n - len(p)))
	c.markActive()
	return n, err
}

func (c *countingConn) markActive() { c.lastActive.Store(new(time.Now())) }

// idleFor returns the time since markActive was last called, which must have happened.
func (c *countingConn) idleFor() time.Duration { return time.Since(*c.lastActive.Load()) }

func (c *countingConn) CloseWrite() error { return closeWrite(c.Conn) }

// replayConn is a connection whose reads come from another reader, so that bytes already consumed can be read again.
type replayConn struct {
	net.Conn
	reader io.Reader
}

func (r replayConn) Read(p []byte) (int, error) { return r.reader.Read(p) }

func (r replayConn) CloseWrite() error { return closeWrite(r.Conn) }

// unread returns a connection that first yields the bytes that buffer has read ahead.
func unread(conn net.Conn, buffer *bufio.Reader) net.Conn {
	ahead, _ := buffer.Peek(buffer.Buffered())
	return replayConn{conn, io.MultiReader(bytes.NewReader(ahead), conn)}
}

// closeWrite half-closes conn, or closes it if it cannot be half-closed.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// closeAfter closes conn after d, unless stop is called first.
func closeAfter(conn net.Conn, d time.Duration) (stop func() bool) {
	return time.AfterFunc(d, func() { _ = conn.Close() }).Stop
}
