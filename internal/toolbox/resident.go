package toolbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

func (s *Server) fingerprint(ctx context.Context, r toolboxrpc.Resident) (toolboxrpc.Reply, error) {
	fingerprint, err := s.sandbox.Fingerprint(ctx, sandbox.Command{Regions: r.Regions, Hidden: r.Hidden, Rules: r.Rules})
	return toolboxrpc.Reply{Fingerprint: fingerprint}, err
}

// runResident runs a resident until it exits or input ends. input is the rest of the connection, after the request.
func (s *Server) runResident(ctx context.Context, r toolboxrpc.Resident, input io.Reader, send sender) (toolboxrpc.Reply, error) {
	if len(r.Command) == 0 {
		return toolboxrpc.Reply{}, errors.New("the request names no program")
	}
	stdin, stdinWriter, err := os.Pipe()
	if err != nil {
		return toolboxrpc.Reply{}, err
	}
	defer func() { _, _ = stdin.Close(), stdinWriter.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		if r.Input == nil {
			forward(stdinWriter, input)
			return
		}
		go func() {
			_, _ = stdinWriter.Write(r.Input) // A program need not read its input.
			_ = stdinWriter.Close()
		}()
		_, _ = io.Copy(io.Discard, input)
	}()
	if err := send(toolboxrpc.Reply{}); err != nil {
		return toolboxrpc.Reply{}, err
	}
	options := s.optionsFor(ctx, toolboxrpc.Call{Regions: r.Regions, Hidden: r.Hidden, Rules: r.Rules, Proxy: r.Proxy, GuardGit: true})
	exit, err := process.Resident{Command: r.Command, Env: r.Env, Input: stdin, Output: send}.Run(ctx, s.sandbox, options)
	return toolboxrpc.Reply{Text: exit.Text, IsError: exit.IsError}, err
}

// forward copies input to a program, and returns when input ends or the program is far behind in reading.
// io.Copy would block on a program that does not read, and so miss the end of input.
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
			piece = bytes.TrimPrefix(piece, []byte("\n")) // This newline ends the request, and is not input.
		}
		pieces <- piece
	}
}
