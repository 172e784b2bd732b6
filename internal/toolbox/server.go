// Package toolbox is the server that runs the tools. It lives in the container that mounts the workspace, and
// has no credentials. Its client is in contract/toolboxrpc.
package toolbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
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
	// baseline is the file to which changes are compared. It is at the top of scratch, which no process can see.
	baseline string
	// lock is the lock on scratch, if TakeOver made the server.
	lock *os.File

	settings  atomic.Pointer[settings]
	inSession atomic.Bool
	// processes is read-locked while a call runs a process, and write-locked for a call that must run alone.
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
	s.settings.Store(&settings{interpreters: process.Interpreters{Shell: "bash", Python: "python3"}})
	return s, nil
}

// fingerprintKey returns the key for the fingerprints of previews. The key is stored at the top of scratch, which no
// process can see, so that an Approval stays valid in the run's next pod. If storing fails, the call needs a new Approval.
func fingerprintKey(scratch string) []byte {
	name, key := filepath.Join(scratch, "fingerprint-key"), []byte(rand.Text())
	if kept, err := os.ReadFile(name); err == nil && len(kept) == len(key) {
		return kept
	}
	_ = os.WriteFile(name, key, 0o600)
	return key
}

// Close releases the workspace.
func (s *Server) Close() error {
	if s.lock != nil {
		defer func() { _ = s.lock.Close() }()
	}
	s.sandbox.Close()
	return s.root.Close()
}

// Probe checks that the sandbox confines a process, as toolboxrpc.Client.Probe describes.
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

// sender sends one reply of a stream.
type sender func(toolboxrpc.Reply) error

// Write sends data in pieces that each fit one reply.
func (send sender) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, toolboxrpc.MaxReply/2) {
		if err := send(toolboxrpc.Reply{Data: piece}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *Server) serveConn(ctx context.Context, conn net.Conn, endSession func()) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var req toolboxrpc.Request
	if err := json.NewDecoder(conn).Decode(&req); err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The client cancels a request by closing its side. Only a resident has more input to read.
	if req.Op != toolboxrpc.OpStart {
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
	}

	var replies io.Writer = conn
	if req.Op.IsBulk() {
		bulk := newBulkWriter(conn)
		defer bulk.flush()
		replies = bulk
	}
	send := func(reply toolboxrpc.Reply) error { return toolboxrpc.WriteReply(replies, reply) }
	if req.Op == toolboxrpc.OpSession {
		if alreadyOpen := s.inSession.Swap(true); !alreadyOpen {
			_ = send(toolboxrpc.Reply{Last: true})
			<-ctx.Done()
			endSession()
			return
		}
	}
	reply, err := s.handle(ctx, req, conn, send)
	if err != nil {
		reply = toolboxrpc.Reply{Error: err.Error()}
	}
	reply.Last, reply.Text, reply.Error = true, toolboxrpc.Truncate(reply.Text), toolboxrpc.Truncate(reply.Error)
	// If this fails the agent is gone, and there is nobody else to tell.
	_ = send(reply)
}

func (s *Server) handle(ctx context.Context, req toolboxrpc.Request, input io.Reader, send sender) (toolboxrpc.Reply, error) {
	name := string(req.Path)
	switch req.Op {
	case toolboxrpc.OpSession:
		return toolboxrpc.Reply{}, errors.New("the toolbox already has a session")
	case toolboxrpc.OpProbe:
		return toolboxrpc.Reply{}, s.Probe(ctx)
	case toolboxrpc.OpConfigure:
		return s.configure(ctx, req.Setup)
	case toolboxrpc.OpSeed:
		return toolboxrpc.Reply{}, s.seed(req.Files, req.Modes)
	case toolboxrpc.OpRestore:
		return toolboxrpc.Reply{}, s.restore(req.Restore)
	case toolboxrpc.OpResolve:
		if req.AnyForm {
			return toolboxrpc.Reply{Path: []byte(nofollow.ResolveAnyForm(s.root, name))}, nil
		}
		return toolboxrpc.Reply{Path: []byte(nofollow.Resolve(s.root, name))}, nil
	case toolboxrpc.OpLinks:
		return toolboxrpc.Reply{}, s.links(ctx, req, send)
	case toolboxrpc.OpConfiguresGit:
		return toolboxrpc.Reply{ConfiguresGit: s.sandbox.ConfiguresGit(name)}, nil
	case toolboxrpc.OpCall:
		return s.call(ctx, req, send)
	case toolboxrpc.OpSelected:
		return s.newFileCall(req, send).do(ctx, listSelected)
	case toolboxrpc.OpPreview:
		return s.preview(req), nil
	case toolboxrpc.OpRehearse:
		return toolboxrpc.Reply{Rehearsal: s.rehearse(ctx, req.Call)}, nil
	case toolboxrpc.OpFingerprint:
		return s.fingerprint(ctx, req.Resident)
	case toolboxrpc.OpStart:
		return s.runResident(ctx, req.Resident, input, send)
	case toolboxrpc.OpManifest:
		return toolboxrpc.Reply{}, s.manifest(ctx, name, send)
	case toolboxrpc.OpRecordBaseline:
		return toolboxrpc.Reply{}, s.files.WriteBaseline(ctx, s.baseline, req.Skip)
	case toolboxrpc.OpChanges:
		return s.changes(ctx, req, send)
	case toolboxrpc.OpFetchSmall:
		return toolboxrpc.Reply{}, s.fetchSmall(ctx, req.Paths, send)
	case toolboxrpc.OpFetch:
		return toolboxrpc.Reply{}, s.files.Copy(send, name)
	}
	return toolboxrpc.Reply{}, fmt.Errorf("the toolbox does not know the operation %q; use an agent and a toolbox of one version", req.Op)
}

func (s *Server) links(ctx context.Context, req toolboxrpc.Request, send sender) error {
	links, err := s.sandbox.Links(ctx, req.Dirs, req.Globs)
	if err != nil {
		return err
	}
	for _, link := range links {
		if err := send(toolboxrpc.Reply{Path: []byte(link.Name), Data: []byte(link.Target)}); err != nil {
			return err
		}
	}
	return nil
}
