// Package toolboxrpc is the client of a toolbox. It lives beside the credentials, reaches the toolbox over a
// unix socket, and does not trust what comes back.
package toolboxrpc

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
)

// ErrLost is wrapped by the error of a request that the toolbox did not answer to its end.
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
	if _, err := converse(conn, wire.Request{Op: wire.Session}, nil); err != nil {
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

// Close ends the session, upon which the toolbox kills what still runs and exits.
func (c *Client) Close() error { return c.session.Close() }

// Done is closed when the session is over: the toolbox died, or Close was called.
func (c *Client) Done() <-chan struct{} { return c.done }

// Probe starts a sandbox and proves, by trying, that it can neither write the workspace nor reach
// a network. Its error gives the cause and the remedy.
func (c *Client) Probe(ctx context.Context) error {
	_, err := c.request(ctx, wire.Request{Op: wire.Probe}, nil)
	return err
}

// Seed writes files, given by workspace-relative path, with their parent directories.
func (c *Client) Seed(ctx context.Context, files map[string]string) error {
	contents := map[string][]byte{} // they need not be UTF-8
	for name, content := range files {
		contents[name] = []byte(content)
	}
	if _, err := c.request(ctx, wire.Request{Op: wire.Seed, Files: contents}, nil); err != nil {
		return fmt.Errorf("seeding the workspace: %w", err)
	}
	return nil
}

// SetModes sets the permission bits of files, given as for Seed.
func (c *Client) SetModes(ctx context.Context, modes map[string]fs.FileMode) error {
	if _, err := c.request(ctx, wire.Request{Op: wire.Seed, Modes: modes}, nil); err != nil {
		return fmt.Errorf("setting the modes of files: %w", err)
	}
	return nil
}

// Resolved is where a path really leads.
type Resolved struct {
	// Path is clean and relative to the workspace. It starts with ".." unless Inside is set.
	Path   string
	Inside bool
}

// Resolve follows the ".." and symlinks of name, which need not exist. No name is an error: one
// that cannot be followed to its end, such as a loop of links, gives a Path that no tool opens.
func (c *Client) Resolve(ctx context.Context, name string) (Resolved, error) {
	return c.resolve(ctx, name, false)
}

// ResolveAnyForm is Resolve for the path of a file tool, which also finds a name in another Unicode form.
func (c *Client) ResolveAnyForm(ctx context.Context, name string) (Resolved, error) {
	return c.resolve(ctx, name, true)
}

func (c *Client) resolve(ctx context.Context, name string, anyForm bool) (Resolved, error) {
	reply, err := c.request(ctx, wire.Request{Op: wire.Resolve, Path: []byte(name), AnyForm: anyForm}, nil)
	if err != nil {
		return Resolved{}, fmt.Errorf("resolving %q: %w", name, err)
	}
	resolved := string(reply.Path)
	return Resolved{Path: resolved, Inside: isLocal(resolved)}, nil
}

// isLocal reports whether name is clean, relative and stays in the workspace.
func isLocal(name string) bool {
	return name == path.Clean(name) && !path.IsAbs(name) && !strings.HasPrefix(name+"/", "../")
}

func (c *Client) dial(ctx context.Context) (*net.UnixConn, error) {
	var dialer net.Dialer
	return dialer.DialUnix(ctx, "unix", nil, &net.UnixAddr{Net: "unix", Name: c.socket})
}

// request sends req on a connection of its own, hands each reply but the last to each, and returns the last.
func (c *Client) request(ctx context.Context, req wire.Request, each func(wire.Reply) error) (wire.Reply, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return wire.Reply{}, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrLost, err))
	}
	defer func() { _ = conn.Close() }()
	// Closing only our half lets us see the toolbox answer, which it does once the call's processes are gone.
	stop := context.AfterFunc(ctx, func() {
		_ = conn.CloseWrite()
		_ = conn.SetDeadline(time.Now().Add(cancelGrace))
	})
	defer stop()
	reply, err := converse(conn, req, each)
	if err != nil {
		return wire.Reply{}, cmp.Or(ctx.Err(), err)
	}
	return reply, nil
}

// ask is request for an operation whose own failures are part of its one reply.
func (c *Client) ask(ctx context.Context, req wire.Request) (wire.Reply, error) {
	reply, err := c.request(ctx, req, nil)
	if err != nil && !errors.Is(err, ErrLost) {
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	return reply, cmp.Or(ctx.Err(), err)
}

func converse(conn net.Conn, req wire.Request, each func(wire.Reply) error) (wire.Reply, error) {
	if err := json.NewEncoder(conn).Encode(req); err != nil {
		return wire.Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
	}
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, wire.MaxReply)
	for lines.Scan() {
		var reply wire.Reply
		if err := json.Unmarshal(lines.Bytes(), &reply); err != nil {
			return wire.Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
		}
		switch {
		case reply.Error != "":
			return wire.Reply{}, errors.New(wire.Bounded(reply.Error))
		case reply.Last:
			return reply, nil
		case each == nil:
			return wire.Reply{}, fmt.Errorf("%w: it answered %s with a stream", ErrLost, req.Op)
		}
		if err := each(reply); err != nil {
			return wire.Reply{}, err
		}
	}
	return wire.Reply{}, fmt.Errorf("%w: %w", ErrLost, cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}
