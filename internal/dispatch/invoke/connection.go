package invoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// connection is one connection to an MCP server.
type connection struct {
	// settings and fingerprint identify the policy and the workspace that the connection was made under.
	settings, fingerprint string
	// local says that the server is a program in the toolbox.
	local bool

	ctx    context.Context
	cancel context.CancelCauseFunc
	// mu is held while the connection is made or closed.
	mu        sync.Mutex
	session   *mcp.Session
	stopProxy func()
}

func newConnection(gate *policy.Gate, server policy.Server, fingerprint string) *connection {
	conn := &connection{settings: settingsOf(gate, server), fingerprint: fingerprint, local: server.Command != nil, stopProxy: func() {}}
	conn.ctx, conn.cancel = context.WithCancelCause(context.Background())
	return conn
}

func settingsOf(gate *policy.Gate, server policy.Server) string {
	settings := fmt.Sprint(server.Address(), server.Timeout, *cmp.Or(server.Credential, &v1alpha1.HostCredential{}))
	if server.Command != nil {
		// The proxy does not judge an open tunnel again, so a change of the network rules must restart the program.
		settings += fmt.Sprintf("%q %q %#v %s", gate.Regions(false), gate.Hidden(), gate.GlobRules(nil), gate.NetworkFingerprint())
	}
	return settings
}

func residentOf(gate *policy.Gate, server policy.Server) toolboxrpc.Resident {
	return toolboxrpc.Resident{Command: server.Command, Env: server.Env, Regions: gate.Regions(false), Hidden: gate.Hidden(), Rules: gate.GlobRules(nil)}
}

// stopServersFor stops the servers' programs before a job that must not run beside them.
func (r Runner) stopServersFor(ctx context.Context, job Job, t tool.Tool) (err error) {
	if len(job.Gate.Servers()) == 0 {
		return nil
	}
	stop := weakensSandbox(job, t)
	// While a server's program can write the workspace, the toolbox blames that program for any change to git's
	// hooks or settings, and undoes the change. An approved call that may make such a change must run alone.
	isWritable := func(r workspace.Region) bool { return r.Access == workspace.Writable }
	writes := slices.ContainsFunc(job.Gate.Regions(false), isWritable) || job.Gate.GlobRules(nil) != nil
	if !stop && writes && len(job.Verdict.Questions) > 0 {
		stop = t.StartsProcess() || workspace.InGitDir(job.Verdict.Path)
		if !stop && t.Category == tool.Write {
			stop, err = r.Toolbox.ConfiguresGit(ctx, job.Verdict.Path)
		}
	}
	if stop {
		r.Servers.StopPrograms()
	}
	return err
}

// stopOutdated stops the programs whose sandbox no longer fits the workspace, as when a hidden file has appeared.
func (s *Servers) stopOutdated(ctx context.Context, gate *policy.Gate) {
	if i := slices.IndexFunc(gate.Servers(), func(server policy.Server) bool { return server.Command != nil }); i >= 0 {
		// All of a gate's programs have the same fingerprint.
		fingerprint, err := s.Toolbox.SandboxFingerprint(ctx, residentOf(gate, gate.Servers()[i]))
		s.closeIf(func(_ string, conn *connection) bool {
			return conn.local && (err != nil || conn.fingerprint != fingerprint)
		})
	}
}

// weakensSandbox reports whether a job could weaken the sandbox of a running server, by replacing a mount point
// or by creating a file that should be hidden.
func weakensSandbox(job Job, t tool.Tool) bool {
	approved, path, hidden := len(job.Verdict.Questions) > 0, job.Verdict.Path, job.Gate.Hidden()
	rules, regions := job.Gate.GlobRules(nil), job.Gate.Regions(false)
	protects := func(r workspace.Region) bool { return r.Path != "." && r.Access != workspace.Writable }
	switch {
	case t.StartsProcess():
		return approved && (len(hidden) > 0 || rules != nil || slices.ContainsFunc(regions, protects))
	case t.Category == tool.Write && rules != nil && rules.At(path) != workspace.Writable:
		return true // The toolbox would blame the server for the new file, and remove the file.
	case t.Category == tool.Write:
		return hidden.Cover(path) || slices.ContainsFunc(regions, func(r workspace.Region) bool {
			// The sandbox puts a placeholder directory at a region that does not exist, which would block a file of that name.
			return r.Path == path || protects(r) && (approved || workspace.Within(path, r.Path))
		})
	}
	return false
}

func (conn *connection) isOpen() bool {
	return conn != nil && conn.ctx.Err() == nil && conn.session != nil && !conn.session.Ended()
}

func (conn *connection) close() {
	if conn == nil {
		return
	}
	conn.cancel(errors.New("it was stopped, as the policy or the workspace changed"))
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.session != nil {
		conn.session.Close()
	}
	conn.stopProxy()
}

func (s *Servers) connect(ctx context.Context, gate *policy.Gate, server policy.Server, conn *connection) (err error) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.ctx.Err() != nil {
		return context.Cause(conn.ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(conn.ctx, func() { cancel(context.Cause(conn.ctx)) })()
	if !conn.local {
		transport := s.Network.Proxy.Transport(s.routeTo(server))
		conn.stopProxy = transport.Close
		conn.session, err = mcp.Dial(ctx, server.Server, transport)
		return err
	}
	resident := residentOf(gate, server)
	if HasProxy(gate) {
		socket, stop, err := s.Network.Serve(conn.ctx, s.Network.session(Job{Current: s.Current, Record: s.Record}))
		if err != nil {
			return err
		}
		resident.Proxy, conn.stopProxy = socket, stop
	}
	conn.session, err = mcp.Start(ctx, server.Server, func() (io.ReadWriteCloser, error) { return s.Toolbox.Start(ctx, resident) })
	return err
}

// routeTo lets the agent reach only this server, and only while the policy has the server at this address.
func (s *Servers) routeTo(server policy.Server) egress.Session {
	serverHost, serverPort, _ := policy.Destination(server.URL)
	return egress.Session{Record: s.Record, Decide: func(ctx context.Context, host string, port int) egress.Decision {
		gate := s.Current(ctx)
		if gate == nil {
			return egress.Decision{Reason: reasonPaused}
		}
		now, used := gate.Server(server.Name)
		if !used || now.URL != server.URL || host != serverHost || port != serverPort {
			return egress.Decision{Reason: "the policy has no such MCP server"}
		}
		return s.Network.allow(host, true, now.Credential)
	}}
}
