package toolboxrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Resident is a program that stays in its sandbox for many calls, as an MCP server does.
type Resident struct {
	Command []string
	Env     map[string]string
	// Regions, Hidden, Rules and Proxy are as in a Call.
	Regions []workspace.Region
	Hidden  workspace.Globs
	Rules   *workspace.Rules
	Proxy   string
}

func (r Resident) request(op wire.Op) wire.Request {
	return wire.Request{
		Op: op, Program: &wire.Program{Command: r.Command}, Env: r.Env, Regions: r.Regions, Hidden: r.Hidden, Rules: r.Rules, Proxy: r.Proxy, GuardGit: true,
	}
}

// Shape changes when a sandbox that was started for r no longer fits the workspace.
func (c *Client) Shape(ctx context.Context, r Resident) (string, error) {
	reply, err := c.request(ctx, r.request(wire.Shape), nil)
	return reply.Fingerprint, err
}

// Stdio is the standard input and output of a Resident. When that has ended, Read's error says how.
type Stdio struct {
	conn   *net.UnixConn
	output *io.PipeReader
	gone   chan struct{}
	ending error
}

// Start starts a resident, which runs until it exits or is closed. ctx bounds only the start.
func (c *Client) Start(ctx context.Context, r Resident) (*Stdio, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrLost, err))
	}
	output, relayed := io.Pipe()
	s := &Stdio{conn: conn, output: output, gone: make(chan struct{})}
	ready := make(chan struct{}, 1)
	go func() {
		last, err := converse(conn, r.request(wire.Reside), func(reply wire.Reply) error {
			select {
			case ready <- struct{}{}:
			default:
			}
			if len(reply.Data) > 0 {
				_, _ = relayed.Write(reply.Data) // After Close, only the last reply matters.
			}
			return nil
		})
		_ = conn.Close()
		s.ending = cmp.Or(err, fmt.Errorf("its program has ended: %s", wire.Bounded(last.Text)))
		close(s.gone)
		relayed.CloseWithError(s.ending)
	}()
	select {
	case <-ready:
		return s, nil
	case <-s.gone:
		return nil, s.ending
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), s.Close())
	}
}

func (s *Stdio) Read(p []byte) (int, error) { return s.output.Read(p) }

func (s *Stdio) Write(p []byte) (int, error) {
	n, err := s.conn.Write(p)
	if err != nil {
		_ = s.Close()
		return n, s.ending
	}
	return n, nil
}

// Close kills the program, and returns once all that it started is gone.
func (s *Stdio) Close() error {
	_ = s.output.Close()
	_ = s.conn.CloseWrite()
	_ = s.conn.SetDeadline(time.Now().Add(cancelGrace))
	<-s.gone
	return nil
}
