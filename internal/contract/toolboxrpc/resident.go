package toolboxrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Resident is a long-running program, such as an MCP server, that stays in its sandbox for many calls.
type Resident struct {
	Command []string
	Env     map[string]string
	// Input, if set, is the whole standard input. What is written to the Stdio is then dropped.
	Input []byte
	// Regions, Hidden, Rules and Proxy are as in a Call.
	Regions []workspace.Region
	Hidden  workspace.Globs
	Rules   *workspace.Rules
	Proxy   string
}

// SandboxFingerprint returns a fingerprint of the files to which a sandbox for r would now attach its mounts or rules.
// When the fingerprint changes, a running resident's sandbox is out of date.
func (c *Client) SandboxFingerprint(ctx context.Context, r Resident) (string, error) {
	reply, err := c.request(ctx, Request{Op: OpFingerprint, Resident: r}, nil)
	return reply.Fingerprint, err
}

// ExitError says how a Resident ended.
type ExitError struct {
	// Text has both ends of the standard error, and the exit status.
	Text string
	// Failed is false only for an exit with 0.
	Failed bool
}

func (e *ExitError) Error() string { return "its program has ended: " + e.Text }

// Stdio is the standard input and output of a Resident. After the program has ended, Read's error says how it ended.
type Stdio struct {
	conn   *net.UnixConn
	output *io.PipeReader
	done   chan struct{}
	// err says how the program ended. It is set before done is closed.
	err error
}

// Start starts a resident, which runs until it exits or is closed. ctx bounds only the start.
func (c *Client) Start(ctx context.Context, r Resident) (*Stdio, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrLost, err))
	}
	output, relayed := io.Pipe()
	s := &Stdio{conn: conn, output: output, done: make(chan struct{})}
	ready := make(chan struct{}, 1)
	go func() {
		last, err := roundTrip(conn, Request{Op: OpStart, Resident: r}, func(reply Reply) error {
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
		s.err = cmp.Or(err, error(&ExitError{Text: Truncate(last.Text), Failed: last.IsError}))
		close(s.done)
		relayed.CloseWithError(s.err)
	}()
	select {
	case <-ready:
		return s, nil
	case <-s.done:
		return nil, s.err
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), s.Close())
	}
}

func (s *Stdio) Read(p []byte) (int, error) { return s.output.Read(p) }

func (s *Stdio) Write(p []byte) (int, error) {
	n, err := s.conn.Write(p)
	if err != nil {
		_ = s.Close()
		return n, s.err
	}
	return n, nil
}

// Close kills the program, and returns once the program and its children are gone.
func (s *Stdio) Close() error {
	_ = s.output.Close()
	_ = s.conn.CloseWrite()
	_ = s.conn.SetDeadline(time.Now().Add(cancelGrace))
	<-s.done
	return nil
}
