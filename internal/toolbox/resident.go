package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"gatehouse.dev/gatehouse/internal/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/wire"
	"gatehouse.dev/gatehouse/internal/workspace"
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
		s.ending = cmp.Or(err, fmt.Errorf("its program has ended: %s", bounded(last.Text)))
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

func (s *Server) shape(ctx context.Context, req wire.Request) (wire.Reply, error) {
	shape, err := s.sandbox.Shape(ctx, sandbox.Command{Regions: req.Regions, Hidden: req.Hidden, Rules: req.Rules})
	return wire.Reply{Fingerprint: shape}, err
}

// reside runs a resident on what follows the request, until that ends.
func (s *Server) reside(ctx context.Context, req wire.Request, input io.Reader, send replier) (wire.Reply, error) {
	if req.Program == nil {
		return wire.Reply{}, errors.New("the request names no program")
	}
	stdin, feed, err := os.Pipe()
	if err != nil {
		return wire.Reply{}, err
	}
	defer func() { _, _ = stdin.Close(), feed.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		forward(feed, input)
	}()
	if err := send(wire.Reply{}); err != nil {
		return wire.Reply{}, err
	}
	_, limits := s.processOf(req)
	limits.Proxy = relayTo(ctx, req.Proxy)
	ending, err := process.Resident{Command: req.Program.Command, Env: req.Env, Input: stdin, Output: send}.Run(ctx, s.sandbox, limits)
	return wire.Reply{Text: ending}, err
}

// forward copies input to a program, and returns when input ends or the program is far behind. A plain
// copy would not see the end while the program does not read.
func forward(program io.Writer, input io.Reader) {
	const pieceSize, maxPieces = 32 << 10, 512
	pieces := make(chan []byte, maxPieces)
	defer close(pieces)
	go func() {
		for piece := range pieces {
			_, _ = program.Write(piece)
		}
	}()
	buffer := make([]byte, pieceSize)
	for first := true; len(pieces) < maxPieces; first = false {
		n, err := input.Read(buffer)
		if err != nil {
			return
		}
		piece := bytes.Clone(buffer[:n])
		if first {
			piece = bytes.TrimPrefix(piece, []byte("\n")) // the end of the request's line
		}
		pieces <- piece
	}
}
