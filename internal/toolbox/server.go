// Package toolbox is the server that runs the tools. It lives in the container that mounts the workspace, and
// has no credentials. Its client is in contract/toolboxrpc.
package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// Server serves one session on one workspace.
type Server struct {
	root    *os.Root
	files   *files.Workspace
	sandbox *sandbox.Sandbox
	backend string
	watch   runaway.Watch
	// baseline is the file that holds the mark. It is at the top of scratch, which no process sees.
	baseline string
	// lock is held by a server that has taken over its directories.
	lock *os.File

	settings  atomic.Pointer[settings]
	inSession atomic.Bool
	// processes is shared by the calls that run a process, unless one must run alone.
	processes sync.RWMutex
}

// Options say how a server's processes are confined and limited. The zero value is bubblewrap with no limits.
type Options struct {
	Sandbox sandbox.Config
	Watch   runaway.Watch
}

// NewServer returns a server for the workspace directory. Processes keep their /tmp and homes in scratch.
func NewServer(workspace, scratch string, options Options) (*Server, error) {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, fmt.Errorf("opening the workspace: %w", err)
	}
	s := &Server{
		root: root, files: files.New(root, fingerprintKey(scratch)), watch: options.Watch,
		sandbox: sandbox.New(root, scratch, options.Sandbox), backend: options.Sandbox.Backend,
		baseline: filepath.Join(scratch, "baseline"),
	}
	s.settings.Store(&settings{Interpreters: process.Interpreters{Shell: "bash", Python: "python3"}})
	return s, nil
}

// Close releases the workspace.
func (s *Server) Close() error {
	if s.lock != nil {
		defer func() { _ = s.lock.Close() }()
	}
	return s.root.Close()
}

// Probe proves the sandbox, as Client.Probe does.
func (s *Server) Probe(ctx context.Context) error { return s.sandbox.Probe(ctx) }

// InSession reports whether an agent has opened the session.
func (s *Server) InSession() bool { return s.inSession.Load() }

// Serve answers requests until the session or ctx ends. Then it closes listener, kills the calls
// that still run, and returns nil once they are gone.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("accepting a request: %w", err)
		}
		requests.Go(func() { s.serveConn(ctx, conn, end) })
	}
}

// replier sends one reply of a stream.
type replier func(wire.Reply) error

func (s *Server) serveConn(ctx context.Context, conn net.Conn, endSession func()) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var req wire.Request
	if err := json.NewDecoder(conn).Decode(&req); err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if req.Op != wire.Reside {
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
	}

	encoder := json.NewEncoder(conn)
	send := func(reply wire.Reply) error { return encoder.Encode(reply) }
	if req.Op == wire.Session && !s.inSession.Swap(true) {
		_ = send(wire.Reply{Last: true})
		<-ctx.Done()
		endSession()
		return
	}
	reply, err := s.answer(ctx, req, conn, send)
	if err != nil {
		reply = wire.Reply{Error: err.Error()}
	}
	reply.Last, reply.Text, reply.Error = true, wire.Bounded(reply.Text), wire.Bounded(reply.Error)
	// If this fails the agent is gone, and there is nobody else to tell.
	_ = send(reply)
}

func (s *Server) answer(ctx context.Context, req wire.Request, input io.Reader, send replier) (wire.Reply, error) {
	name := string(req.Path)
	switch req.Op {
	case wire.Session:
		return wire.Reply{}, errors.New("the toolbox already has a session")
	case wire.Probe:
		return wire.Reply{}, s.Probe(ctx)
	case wire.Configure:
		return s.configure(ctx, req.Setup)
	case wire.Seed:
		return wire.Reply{}, s.seed(req.Files, req.Modes)
	case wire.Resolve:
		if req.AnyForm {
			return wire.Reply{Path: []byte(nofollow.ResolveAnyForm(s.root, name))}, nil
		}
		return wire.Reply{Path: []byte(nofollow.Resolve(s.root, name))}, nil
	case wire.Links:
		return wire.Reply{}, s.links(ctx, req, send)
	case wire.SteersGit:
		return wire.Reply{SteersGit: s.sandbox.SteersGit(name)}, nil
	case wire.Call, wire.Selected:
		return s.call(ctx, req, send)
	case wire.Preview:
		return s.preview(req), nil
	case wire.Rehearse:
		return s.rehearse(ctx, req), nil
	case wire.Shape:
		return s.shape(ctx, req)
	case wire.Reside:
		return s.reside(ctx, req, input, send)
	case wire.Manifest:
		return wire.Reply{}, s.manifest(ctx, name, send)
	case wire.Mark:
		s.sandbox.ForgetLinks() // the clone ran in another container
		return wire.Reply{}, s.files.Mark(ctx, s.baseline, req.Skip)
	case wire.Changes:
		return s.changes(ctx, req, send)
	case wire.FetchSmall:
		return wire.Reply{}, s.fetchSmall(ctx, req.Paths, send)
	case wire.Fetch:
		return wire.Reply{}, s.files.Copy(send, name)
	}
	return wire.Reply{}, fmt.Errorf("the toolbox does not know the operation %q; use an agent and a toolbox of one version", req.Op)
}

func (s *Server) seed(contents map[string][]byte, modes map[string]fs.FileMode) error {
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		content := files.Rewrite{Text: string(contents[name]), Verbatim: true, Blind: true} // Blind, so that no present content is a reason to refuse.
		_, err := s.files.Write(path.Clean(name), content, "")
		// A pod that was lost while it filled the workspace may have left the file read-only.
		if errors.Is(err, fs.ErrPermission) && s.files.Chmod(path.Clean(name), 0o644) == nil {
			_, err = s.files.Write(path.Clean(name), content, "")
		}
		if err != nil {
			return err
		}
	}
	for name, mode := range modes {
		if err := s.files.Chmod(path.Clean(name), mode); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) manifest(ctx context.Context, name string, send replier) error {
	err := s.files.Walk(ctx, name, func(e files.Entry) error {
		reply := describe(e)
		if reply.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return nil
		}
		if e.Err != nil {
			reply.IsError, reply.Text = true, e.Err.Error()
		}
		return send(reply)
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, nofollow.ErrNotDir) {
		return nil
	}
	return err
}

func describe(e files.Entry) wire.Reply {
	return wire.Reply{Path: []byte(e.Path), Mode: e.Info.Mode(), Size: e.Info.Size(), ModTime: e.Info.ModTime().Unix(), Data: []byte(e.Target)}
}

// Write sends a piece of a file.
func (send replier) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, wire.MaxReply/2) {
		if err := send(wire.Reply{Data: piece}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
