package toolboxrpc

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// ErrLost is wrapped by the error of a request that the toolbox did not answer completely.
var ErrLost = errors.New("lost the toolbox")

const (
	dialInterval = 5 * time.Millisecond
	// cancelGrace is how long a cancelled request waits for the toolbox to finish cleaning up.
	cancelGrace = 5 * time.Second
)

// Client is a session with a toolbox. It is safe for concurrent use.
type Client struct {
	socket  string
	session net.Conn
	done    chan struct{}
}

// Connect waits for the toolbox to listen on socket, and opens the session. ctx bounds only the wait.
func Connect(ctx context.Context, socket string) (*Client, error) {
	c := &Client{socket: socket, done: make(chan struct{})}
	conn, err := c.dial(ctx)
	for err != nil {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the toolbox: %w (last attempt: %w)", ctx.Err(), err)
		case <-time.After(dialInterval):
			conn, err = c.dial(ctx)
		}
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	if _, err := roundTrip(conn, Request{Op: OpSession}, nil); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("opening the toolbox session: %w", cmp.Or(ctx.Err(), err))
	}
	c.session = conn
	go func() {
		defer close(c.done)
		_, _ = io.Copy(io.Discard, conn)
	}()
	return c, nil
}

// Close ends the session. The toolbox then kills the processes that still run, and exits.
func (c *Client) Close() error { return c.session.Close() }

// Done is closed when the session is over: the toolbox died, or Close was called.
func (c *Client) Done() <-chan struct{} { return c.done }

func (c *Client) dial(ctx context.Context) (*net.UnixConn, error) {
	var dialer net.Dialer
	return dialer.DialUnix(ctx, "unix", nil, &net.UnixAddr{Net: "unix", Name: c.socket})
}

// request sends req on a new connection and returns the last reply. It passes the earlier replies to each.
func (c *Client) request(ctx context.Context, req Request, each func(Reply) error) (Reply, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return Reply{}, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrLost, err))
	}
	defer func() { _ = conn.Close() }()
	// Close only the write side, so that the last reply still arrives. The toolbox sends it once the call's processes are gone.
	stop := context.AfterFunc(ctx, func() {
		_ = conn.CloseWrite()
		_ = conn.SetDeadline(time.Now().Add(cancelGrace))
	})
	defer stop()
	reply, err := roundTrip(conn, req, each)
	if err != nil {
		return Reply{}, cmp.Or(ctx.Err(), err)
	}
	return reply, nil
}

// requestOrLost is request for an operation that reports its own failures in its reply.
// Any error therefore means that ctx has ended or that the toolbox is lost.
func (c *Client) requestOrLost(ctx context.Context, req Request) (Reply, error) {
	reply, err := c.request(ctx, req, nil)
	if err != nil && !errors.Is(err, ErrLost) {
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	return reply, cmp.Or(ctx.Err(), err)
}

func roundTrip(conn net.Conn, req Request, each func(Reply) error) (Reply, error) {
	if err := json.NewEncoder(conn).Encode(req); err != nil {
		return Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
	}
	size := 4 << 10
	if req.Op.IsBulk() {
		size = BulkBuffer
	}
	for replies := bufio.NewReaderSize(conn, size); ; {
		reply, err := readReply(replies)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
		}
		switch {
		case reply.Error != "":
			return Reply{}, errors.New(Truncate(reply.Error))
		case reply.Last:
			return reply, nil
		case each == nil:
			return Reply{}, fmt.Errorf("%w: it answered %s with a stream", ErrLost, req.Op)
		}
		if err := each(reply); err != nil {
			return Reply{}, err
		}
	}
}
