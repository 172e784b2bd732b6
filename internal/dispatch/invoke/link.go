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

// link is one connection to an MCP server.
type link struct {
	// terms are all of the policy that went into it, and shape all of the workspace.
	terms, shape string
	// local marks a program in the toolbox.
	local bool

	life context.Context
	end  context.CancelCauseFunc
	// changing is held while the link is made or closed.
	changing  sync.Mutex
	session   *mcp.Session
	stopProxy func()
}

func newLink(gate *policy.Gate, server policy.Server, shape string) *link {
	l := &link{terms: termsOf(gate, server), shape: shape, local: server.Command != nil, stopProxy: func() {}}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

func termsOf(gate *policy.Gate, server policy.Server) string {
	terms := fmt.Sprint(server.Address(), server.Timeout, *cmp.Or(server.Credential, &v1alpha1.HostCredential{}))
	if server.Command != nil {
		// A tunnel that is open is not judged again, so the network counts too.
		terms += fmt.Sprintf("%q %q %#v %s", gate.Regions(false), gate.Hidden(), gate.GlobRules(nil), gate.NetworkTerms())
	}
	return terms
}

func residentOf(gate *policy.Gate, server policy.Server) toolboxrpc.Resident {
	return toolboxrpc.Resident{Command: server.Command, Env: server.Env, Regions: gate.Regions(false), Hidden: gate.Hidden(), Rules: gate.GlobRules(nil)}
}

// stopServersFor stops the servers' programs before a job that must not run beside them.
func (r Runner) stopServersFor(ctx context.Context, job Job, t tool.Tool) (err error) {
	if r.Servers == nil || len(job.Gate.Servers()) == 0 {
		return nil
	}
	stop := unsettles(job, t)
	// While a program that can write the workspace runs, any change to what git executes is taken for its own, and undone.
	writes := slices.ContainsFunc(job.Gate.Regions(false), func(r workspace.Region) bool { return r.Access == workspace.Writable })
	writes = writes || job.Gate.GlobRules(nil) != nil
	if !stop && writes && len(job.Verdict.Questions) > 0 {
		stop = t.StartsProcess() || workspace.InGitDir(job.Verdict.Path)
		if !stop && t.Category == tool.Write {
			stop, err = r.Toolbox.SteersGit(ctx, job.Verdict.Path)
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
		// All of a gate's programs have the same shape.
		shape, err := s.Toolbox.Shape(ctx, residentOf(gate, gate.Servers()[i]))
		s.cut(func(_ string, l *link) bool { return l.local && (err != nil || l.shape != shape) })
	}
}

// unsettles reports whether a job could lift a protection from a program that is running: by replacing
// what a mount sits on, or by making a file that is to be hidden.
func unsettles(job Job, t tool.Tool) bool {
	approved, path, hidden := len(job.Verdict.Questions) > 0, job.Verdict.Path, job.Gate.Hidden()
	rules := job.Gate.GlobRules(nil)
	protects := func(r workspace.Region) bool { return r.Path != "." && r.Access != workspace.Writable }
	switch regions := job.Gate.Regions(false); {
	case t.StartsProcess():
		return approved && (len(hidden) > 0 || rules != nil || slices.ContainsFunc(regions, protects))
	case t.Category == tool.Write && rules != nil && rules.At(path) != workspace.Writable:
		return true // the new file would be taken for the program's, and set aside
	case t.Category == tool.Write:
		return hidden.Cover(path) || slices.ContainsFunc(regions, func(r workspace.Region) bool {
			// A region that does not exist is held by a directory, which would be in a file's way.
			return r.Path == path || protects(r) && (approved || workspace.Within(path, r.Path))
		})
	}
	return false
}

func (l *link) open() bool { return l.life.Err() == nil && l.session != nil && !l.session.Ended() }

func (l *link) close() {
	if l == nil {
		return
	}
	l.end(errors.New("it was stopped, as the policy or the workspace changed"))
	l.changing.Lock()
	defer l.changing.Unlock()
	if l.session != nil {
		l.session.Close()
	}
	l.stopProxy()
}

func (s *Servers) connect(ctx context.Context, gate *policy.Gate, server policy.Server, l *link) (err error) {
	l.changing.Lock()
	defer l.changing.Unlock()
	if l.life.Err() != nil {
		return context.Cause(l.life)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.life, func() { cancel(context.Cause(l.life)) })()
	if !l.local {
		transport := s.Network.Proxy.Transport(s.routeTo(server))
		l.stopProxy = transport.Close
		l.session, err = mcp.Dial(ctx, server.Server, transport)
		return err
	}
	resident := residentOf(gate, server)
	if HasProxy(gate) {
		socket, stop, err := s.Network.Serve(l.life, s.Network.session(Job{Current: s.Current, Record: s.Record}))
		if err != nil {
			return err
		}
		resident.Proxy, l.stopProxy = socket, stop
	}
	l.session, err = mcp.Start(ctx, server.Server, func() (io.ReadWriteCloser, error) { return s.Toolbox.Start(ctx, resident) })
	return err
}

// routeTo lets the agent reach a server and nothing else, for as long as the policy has it at that address.
func (s *Servers) routeTo(server policy.Server) egress.Session {
	serverHost, serverPort, _ := policy.Destination(server.URL)
	return egress.Session{Record: s.Record, Decide: func(host string, port int) egress.Decision {
		gate := s.Current()
		if gate == nil {
			return egress.Decision{Reason: paused}
		}
		now, used := gate.Server(server.Name)
		if !used || now.URL != server.URL || host != serverHost || port != serverPort {
			return egress.Decision{Reason: "the policy has no such MCP server"}
		}
		return s.Network.allow(host, true, now.Credential)
	}}
}
