package invoke

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxCause bounds what is repeated of a server's failure.
const maxCause = 2500

// Servers keeps the connections to a run's MCP servers. It connects only to list tools or to call one, and is
// safe for concurrent use.
type Servers struct {
	Toolbox *toolboxrpc.Client
	Network Network
	// Current returns the gate that is in force, or nil while there is none.
	Current func() *policy.Gate
	// Record is told of each connection to a server, or from one.
	Record func(egress.Connection)

	mu      sync.Mutex
	servers map[string]*serverState
}

// serverState is what is known of one server. It outlasts the server's connections.
type serverState struct {
	address string
	// busy is held while the server is spoken to, and guards listing.
	busy    sync.Mutex
	listing *mcp.Listing
	// conn is guarded by Servers.mu, so that it can be closed while the server is busy.
	conn *connection
}

func (s *Servers) stateOf(server policy.Server) *serverState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.servers == nil {
		s.servers = map[string]*serverState{}
	}
	if s.servers[server.Name] == nil {
		s.servers[server.Name] = &serverState{}
	}
	return s.servers[server.Name]
}

// List returns the tools of one of a gate's servers. It fails only if the server has never listed any at
// this address: one that has since died keeps its tools, and is connected again when one is called.
func (s *Servers) List(ctx context.Context, gate *policy.Gate, server policy.Server) (mcp.Listing, error) {
	p := s.stateOf(server)
	p.busy.Lock()
	defer p.busy.Unlock()
	if conn := s.connectionOf(p); p.listing == nil || p.address != server.Address() || conn != nil && conn.open() && conn.session.Changed() {
		if _, err := s.ready(ctx, gate, server, p); p.listing == nil {
			return mcp.Listing{}, errors.New(unavailable(server, err))
		}
	}
	return *p.listing, nil
}

func unavailable(server policy.Server, err error) string {
	return fmt.Sprintf("The MCP server %s is not available: %s", server.Name, text.Line(err.Error(), maxCause))
}

// call sends a job's call to its server, at most once.
func (s *Servers) call(ctx context.Context, job Job, t tool.Tool) (toolboxrpc.Result, error) {
	server, _ := job.Gate.Server(t.Server.Name)
	failed := func(why string) (toolboxrpc.Result, error) { return resultOf(s.masked(server, why), true), ctx.Err() }
	p := s.stateOf(server)
	p.busy.Lock()
	defer p.busy.Unlock()
	// A session may expire unnoticed while a person decides, and an approval is good for one try.
	if conn := s.connectionOf(p); len(job.Verdict.Questions) > 0 && conn != nil && !conn.local && conn.open() {
		if listing, err := conn.session.List(ctx); err == nil && p.address == server.Address() {
			p.listing = &listing
		}
	}
	session, err := s.ready(ctx, job.Gate, server, p)
	if err != nil {
		return failed("The call was not sent. " + unavailable(server, err))
	}
	if listed, _ := tool.Find(p.listing.Tools, t.Name); listed.Remote != t.Remote {
		return failed("The call was not sent, as the server no longer has this tool.")
	}
	// Connecting may have taken long.
	if now := job.Current(); now == nil || now.Judge(job.Call).Action.StricterThan(job.Gate.Judge(job.Call).Action) {
		return failed("The call was not sent, as the policy changed while the server was being reached.")
	}
	result, err := session.Call(ctx, t.Remote, job.Call.Args)
	if err != nil {
		return failed(fmt.Sprintf("The call may have had some or all of its effect, and was not sent again. The MCP server %s failed: %s",
			server.Name, text.Line(err.Error(), maxCause)))
	}
	return resultOf(s.masked(server, result.Text), result.IsError), nil
}

// masked hides a server's credential in decoded text. The proxy sees only JSON, which can spell it in many ways.
func (s *Servers) masked(server policy.Server, message string) string {
	if server.Credential == nil {
		return message
	}
	credential, err := s.Network.credential(server.Credential)
	if err != nil {
		return message
	}
	return credential.Mask(message)
}

// ready returns a session that fits the gate and the workspace as they now are, and brings the listing up to date.
func (s *Servers) ready(ctx context.Context, gate *policy.Gate, server policy.Server, p *serverState) (*mcp.Session, error) {
	if p.address != server.Address() {
		p.address, p.listing = server.Address(), nil
	}
	var fingerprint string
	if server.Command != nil {
		var err error
		if fingerprint, err = s.Toolbox.SandboxFingerprint(ctx, residentOf(gate, server)); err != nil {
			s.connectionOf(p).close()
			return nil, err
		}
	}
	conn := s.connectionOf(p)
	fresh := conn == nil || !conn.open() || conn.settings != settingsOf(gate, server) || conn.fingerprint != fingerprint
	if fresh {
		conn.close()
		conn = newConnection(gate, server, fingerprint)
		s.mu.Lock()
		p.conn = conn
		s.mu.Unlock()
		s.Retain(s.Current()) // The policy may have changed before there was a connection to close.
		if err := s.connect(ctx, gate, server, conn); err != nil {
			conn.close()
			return nil, err
		}
	}
	if fresh || conn.session.Changed() {
		listing, err := conn.session.List(ctx)
		if err != nil {
			return nil, err
		}
		p.listing = &listing
	}
	return conn.session, nil
}

func (s *Servers) connectionOf(p *serverState) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return p.conn
}

// Retain closes each connection that a gate would make differently, or not at all. Without a gate, no program may run.
func (s *Servers) Retain(gate *policy.Gate) {
	if gate == nil {
		s.StopPrograms()
		return
	}
	s.closeIf(func(name string, conn *connection) bool {
		server, used := gate.Server(name)
		return !used || conn.settings != settingsOf(gate, server)
	})
}

// Close ends all connections. The servers' programs are gone when it returns.
func (s *Servers) Close() { s.closeIf(func(string, *connection) bool { return true }) }

// StopPrograms ends the servers that run in the toolbox. Each starts again when it is next used.
func (s *Servers) StopPrograms() {
	s.closeIf(func(_ string, conn *connection) bool { return conn.local })
}

func (s *Servers) closeIf(unwanted func(name string, conn *connection) bool) {
	var closing sync.WaitGroup
	defer closing.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, p := range s.servers {
		if p.conn != nil && unwanted(name, p.conn) {
			closing.Go(p.conn.close)
		}
	}
}
