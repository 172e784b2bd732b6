package invoke

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxCause bounds the bytes of a server's error that a result quotes.
	maxCause = 2500
	// After a failed refresh of its tools, a server is left alone for refreshBackoffFactor times as long as the attempt took,
	// and at least for minRefreshBackoff. A server that hangs therefore costs a run little time.
	refreshBackoffFactor = 10
	minRefreshBackoff    = 30 * time.Second
)

// Servers keeps the connections to a run's MCP servers. It connects only to list tools or to call one, and is
// safe for concurrent use.
type Servers struct {
	Toolbox *toolboxrpc.Client
	Network Network
	// Current returns the gate that is in force, or nil if there is none. It waits while that is not known.
	Current func(context.Context) *policy.Gate
	// Record is called for each connection that goes to a server or comes from a server's program.
	Record func(egress.Connection)

	mu      sync.Mutex
	servers map[string]*serverState
}

// serverState is what is known of one server. It outlasts the server's connections.
type serverState struct {
	address string
	// busy is held during a request to the server. It guards address, listing and noRefreshBefore.
	busy            sync.Mutex
	listing         *mcp.Listing
	noRefreshBefore time.Time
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

// List returns the tools of one of a gate's servers, and asks the server again if they may have changed. It fails only if
// the server has never listed its tools at this address. A server that has died since keeps its tools.
func (s *Servers) List(ctx context.Context, gate *policy.Gate, server policy.Server) (mcp.Listing, error) {
	state := s.stateOf(server)
	state.busy.Lock()
	defer state.busy.Unlock()
	if state.listing != nil && state.address == server.Address() && !s.shouldRefresh(server, state) {
		return *state.listing, nil
	}
	began := time.Now()
	_, err := s.ensureSession(ctx, gate, server, state)
	switch {
	case state.listing == nil:
		return mcp.Listing{}, errors.New(s.unavailable(server, err))
	case err != nil:
		state.noRefreshBefore = time.Now().Add(max(minRefreshBackoff, refreshBackoffFactor*time.Since(began)))
	}
	return *state.listing, nil
}

func (s *Servers) shouldRefresh(server policy.Server, state *serverState) bool {
	if time.Now().Before(state.noRefreshBefore) {
		return false
	}
	if conn := s.connectionOf(state); conn.isOpen() {
		return conn.session.Stale()
	}
	return server.URL != "" // Programs are stopped often, and start again only for a call.
}

func (s *Servers) unavailable(server policy.Server, err error) string {
	return fmt.Sprintf("The MCP server %s is not available: %s", server.Name, s.quote(server, err))
}

// quote shortens a server's error. It masks first, because a cut could leave a part of the credential that no mask matches.
func (s *Servers) quote(server policy.Server, err error) string {
	return text.Line(s.masked(server, err.Error()), maxCause)
}

// call sends a job's call to its server, at most once.
func (s *Servers) call(ctx context.Context, job Job, t tool.Tool) (toolboxrpc.Result, error) {
	server, _ := job.Gate.Server(t.Server.Name)
	failed := func(why string) (toolboxrpc.Result, error) { return resultOf(why, true), ctx.Err() }
	state := s.stateOf(server)
	state.busy.Lock()
	defer state.busy.Unlock()
	session, err := s.ensureSession(ctx, job.Gate, server, state)
	if err != nil {
		return failed("The call was not sent. " + s.unavailable(server, err))
	}
	if listed, _ := tool.Find(state.listing.Tools, t.Name); listed.Remote != t.Remote {
		return failed("The call was not sent, as the server no longer has this tool.")
	}
	// Connecting may have taken long.
	if now := job.Current(ctx); now == nil || now.Judge(job.Call).Action.StricterThan(job.Gate.Judge(job.Call).Action) {
		return failed("The call was not sent, as the policy changed while the server was being reached.")
	}
	result, err := session.Call(ctx, t.Remote, job.Call.Args)
	if mcp.NotSent(err) {
		return failed("The call was not sent. " + s.unavailable(server, err))
	}
	if err != nil {
		return failed(fmt.Sprintf("The call may have had some or all of its effect, and was not sent again. The MCP server %s failed: %s",
			server.Name, s.quote(server, err)))
	}
	return resultOf(s.masked(server, result.Text), result.IsError), nil
}

// masked hides a server's credential in decoded text. The proxy cannot, as JSON can escape a credential in many ways.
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

// ensureSession returns a working session that matches the current gate and workspace, and updates the listing.
func (s *Servers) ensureSession(ctx context.Context, gate *policy.Gate, server policy.Server, state *serverState) (*mcp.Session, error) {
	if state.address != server.Address() {
		state.address, state.listing = server.Address(), nil
	}
	var fingerprint string
	if server.Command != nil {
		var err error
		if fingerprint, err = s.Toolbox.SandboxFingerprint(ctx, residentOf(gate, server)); err != nil {
			s.connectionOf(state).close()
			return nil, err
		}
	}
	conn := s.connectionOf(state)
	if conn.isOpen() && conn.settings == settingsOf(gate, server) && conn.fingerprint == fingerprint {
		// A server at a URL may have forgotten the session, so it gets a new one.
		if err := state.check(ctx, conn.session); err == nil || conn.local {
			return conn.session, err
		}
	}
	conn.close()
	conn = newConnection(gate, server, fingerprint)
	s.mu.Lock()
	state.conn = conn
	s.mu.Unlock()
	s.Retain(s.Current(ctx)) // The policy may have changed before there was a connection to close.
	if err := s.connect(ctx, gate, server, conn); err != nil {
		conn.close()
		return nil, err
	}
	return conn.session, state.list(ctx, conn.session)
}

// check tests a session that was used before, and updates the listing if that is stale.
func (state *serverState) check(ctx context.Context, session *mcp.Session) error {
	if session.Stale() {
		return state.list(ctx, session)
	}
	return session.Probe(ctx)
}

func (state *serverState) list(ctx context.Context, session *mcp.Session) error {
	listing, err := session.List(ctx)
	if err == nil {
		state.listing, state.noRefreshBefore = &listing, time.Time{}
	}
	return err
}

func (s *Servers) connectionOf(state *serverState) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return state.conn
}

// Retain closes each connection that a gate would make differently, or not at all. A nil gate stops all programs.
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

func (s *Servers) closeIf(shouldClose func(name string, conn *connection) bool) {
	var closing sync.WaitGroup
	defer closing.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, state := range s.servers {
		if state.conn != nil && shouldClose(name, state.conn) {
			closing.Go(state.conn.close)
		}
	}
}
