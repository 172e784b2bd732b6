package dispatch

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"

	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
)

// usualMaxTools is the most tools that some providers accept in a request.
const usualMaxTools = 128

// Toolset is what a driver may call at one moment.
type Toolset struct {
	// Gate has the tools, with those of the MCP servers.
	Gate *policy.Gate
	// Warnings say which tools were left out, and why.
	Warnings []string
}

// ServerUnavailableError says that an MCP server has never listed its tools. It may do so later.
type ServerUnavailableError struct{ error }

// mcpTools holds the tools that the MCP servers have listed.
type mcpTools struct {
	contacted sync.Map // by the server's name
	mu        sync.Mutex
	listings  policy.Listings
	// withTools is the gate base with the listings added. It is kept, as each call needs it several times.
	base, withTools *policy.Gate
}

// Tools returns the run's tools under the policy in force, and waits while there is none. It asks the MCP servers for theirs.
func (d *Dispatcher) Tools(ctx context.Context) (Toolset, error) {
	p, err := d.config.Policies.Await(ctx)
	for err == nil {
		listedUnder := p.Digest
		var warnings []string
		if warnings, err = d.listServers(ctx, p.Gate); err != nil {
			break
		}
		// Listing may take long, so the policy is fetched again.
		if p, err = d.config.Policies.Await(ctx); err == nil && p.Digest == listedUnder {
			return Toolset{Gate: d.WithMCPTools(p.Gate), Warnings: warnings}, nil
		}
	}
	return Toolset{}, err
}

func (d *Dispatcher) listServers(ctx context.Context, gate *policy.Gate) (warnings []string, err error) {
	warnings = gate.WithheldServers()
	for _, server := range gate.Servers() {
		listing, err := d.ListServer(ctx, gate, server)
		if err != nil {
			return nil, err
		}
		if len(listing.LeftOut) > 0 {
			warnings = append(warnings, "The MCP server "+server.Name+" has tools that the model is not given: "+strings.Join(listing.LeftOut, "; ")+".")
		}
	}
	if count := len(d.WithMCPTools(gate).Tools()); count > usualMaxTools {
		warnings = append(warnings, fmt.Sprintf("The run has %d tools, and some providers refuse more than %d; choose among them with permissions.allow.", count, usualMaxTools))
	}
	return warnings, nil
}

// ListServer asks one of a gate's MCP servers for its tools, which can be called from then on.
// It takes the lock, as listing may start the server's program.
func (d *Dispatcher) ListServer(ctx context.Context, gate *policy.Gate, server policy.Server) (listing mcp.Listing, err error) {
	err = d.hold(ctx, shared, func() error {
		if _, contacted := d.mcp.contacted.LoadOrStore(server.Name, true); !contacted && d.config.OnFirstContact != nil {
			d.config.OnFirstContact(server.Name)
		}
		if listing, err = d.runner.Servers.List(ctx, gate, server); err != nil {
			return ServerUnavailableError{err}
		}
		return nil
	})
	if err != nil {
		return listing, err
	}
	d.mcp.mu.Lock()
	defer d.mcp.mu.Unlock()
	listings := policy.Listings{}
	maps.Copy(listings, d.mcp.listings)
	listings[server.Name] = listing.Tools
	d.mcp.listings, d.mcp.base = listings, nil
	return listing, nil
}

// WithMCPTools returns a gate with the tools that its MCP servers have listed so far. It returns nil for nil.
func (d *Dispatcher) WithMCPTools(gate *policy.Gate) *policy.Gate {
	if gate == nil {
		return nil
	}
	d.mcp.mu.Lock()
	defer d.mcp.mu.Unlock()
	if d.mcp.base != gate {
		d.mcp.base, d.mcp.withTools = gate, gate.WithListings(d.mcp.listings)
	}
	return d.mcp.withTools
}

func (d *Dispatcher) newServers() *invoke.Servers {
	return &invoke.Servers{
		Toolbox: d.config.Toolbox, Network: d.config.Network,
		Current: func(ctx context.Context) *policy.Gate { return d.WithMCPTools(d.config.Policies.Confirmed(ctx)) },
		Record: func(made egress.Connection) {
			// A journal that has failed ends the run at its next entry.
			if err := d.config.Record(ConnectionEntry("", made)); err != nil {
				slog.Warn("Could not record a connection", "error", err)
			}
		},
	}
}

// PolicyChanged closes the connections to MCP servers that a new gate would not make. A nil gate stops their programs.
func (d *Dispatcher) PolicyChanged(gate *policy.Gate) { d.runner.Servers.Retain(gate) }

// StopServerPrograms stops the MCP servers that run in the toolbox. Each starts again when it is next used.
func (d *Dispatcher) StopServerPrograms() { d.runner.Servers.StopPrograms() }
