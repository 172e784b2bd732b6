package toolbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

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
