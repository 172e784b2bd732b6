package agent

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const usualMaxTools = 128

// servers are the run's MCP servers.
type servers struct {
	*invoke.Servers
	// leftOut is what the run was last said to lack.
	leftOut string
}

// useServers lets the run have MCP servers, until stop is called. The workspace must be filled by now.
func (a *agent) useServers(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	a.servers.Servers = &invoke.Servers{Toolbox: a.Toolbox, Network: a.Network, Current: a.lease.gateInForce, Record: func(made egress.Connection) {
		// A journal that fails ends the run at its next entry.
		if err := a.recordConnection("", made); err != nil {
			slog.Warn("Could not record a connection", "error", err)
		}
	}}
	var following sync.WaitGroup
	following.Go(func() {
		for ctx.Err() == nil {
			t := a.lease.terms()
			a.servers.Retain(t.gate)
			select {
			case <-t.replaced:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		following.Wait()
		a.servers.Close()
	}
}

// awaitLease is awaitTerms with the tools that the MCP servers have now. It waits for a server that has
// never listed its own, as the model would otherwise do the job without them.
func (a *agent) awaitLease(ctx context.Context) (terms, error) {
	if a.servers.Servers == nil {
		return a.awaitTerms(ctx)
	}
	pauses := serverOutage.pauses()
	for firstTry := true; ; firstTry = false {
		t, err := a.awaitTerms(ctx)
		if err != nil {
			return t, err
		}
		leftOut, unavailable := a.listTools(ctx, t.gate, firstTry)
		if unavailable == nil {
			a.stopWaitingForServers()
			if err := a.reportLeftOut(ctx, leftOut); err != nil {
				return t, err
			}
			if now, err := a.awaitTerms(ctx); err != nil || now.policies == t.policies {
				return now, err
			}
			continue
		}
		if a.waitFor(serverOutage.reason, unavailable.Error()) >= a.Patience && a.lease.terms().policies == t.policies {
			a.stopWaitingForServers()
			return t, failure(serverOutage.reason, "%v", unavailable)
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-t.replaced:
		case <-ctx.Done():
		}
	}
}

// listTools gives the lease the tools of all servers, and says what the model is not given.
func (a *agent) listTools(ctx context.Context, gate *policy.Gate, firstTry bool) (leftOut []string, err error) {
	leftOut = gate.WithheldServers()
	listings := policy.Listings{}
	for _, server := range gate.Servers() {
		if _, known := a.lease.listings()[server.Name]; !known && firstTry {
			a.waitFor(serverOutage.reason, "The MCP server "+server.Name+" has not answered yet.")
		}
		listing, err := a.servers.List(ctx, gate, server)
		if err != nil {
			return nil, err
		}
		listings[server.Name] = listing.Tools
		if len(listing.LeftOut) > 0 {
			leftOut = append(leftOut, "The MCP server "+server.Name+" has tools that the model is not given: "+strings.Join(listing.LeftOut, "; ")+".")
		}
	}
	if count := len(gate.WithListings(listings).Tools()); count > usualMaxTools {
		leftOut = append(leftOut, fmt.Sprintf("The run has %d tools, and some providers refuse more than %d; choose among them with permissions.allow.", count, usualMaxTools))
	}
	a.lease.offer(listings)
	return leftOut, nil
}

// stopWaitingForServers leaves alone a wait for anything else.
func (a *agent) stopWaitingForServers() {
	a.progress.mu.Lock()
	waiting := a.progress.waiting.Reason == serverOutage.reason
	a.progress.mu.Unlock()
	if waiting {
		a.stopWaiting()
	}
}

func (a *agent) reportLeftOut(ctx context.Context, causes []string) error {
	message := text.Line(strings.Join(causes, " "), 900)
	told := message == a.servers.leftOut
	if a.servers.leftOut = message; told || message == "" {
		return nil
	}
	return a.warn(ctx, v1alpha1.ReasonToolsLeftOut, "%s", message)
}

// queues lines up the calls of each MCP server, which gets one at a time. Any other call is by itself.
func queues(calls []*call) (all [][]*call) {
	places := map[string]int{}
	for _, c := range calls {
		server, isMCP := tool.ServerOf(c.Name)
		if i, queued := places[server]; isMCP && queued {
			all[i] = append(all[i], c)
			continue
		}
		if isMCP {
			places[server] = len(all)
		}
		all = append(all, []*call{c})
	}
	return all
}
