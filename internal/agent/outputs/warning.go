package outputs

import (
	"context"
	"slices"

	"gatehouse.dev/gatehouse/internal/policy"
)

// checkedOutputs are outputs that Warning has found complete. The run usually ends right after that, and need not list
// and pack them again.
type checkedOutputs struct {
	// steps is the result of countSteps, and gate is the policy under which the outputs were listed.
	steps  int32
	gate   *policy.Gate
	listed listing
	// packed and kept are the results of packToFit. packed is nil if there was no need to try that.
	packed []byte
	kept   listing
}

// Warning tells a model which of its work would not be kept if the run ended now. It is empty if all would be.
func (s *Store) Warning(ctx context.Context) string {
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	c := &checkedOutputs{steps: s.countSteps(), gate: s.Session.Lease.LastGate()}
	c.listed = s.list(ctx)
	c.kept = c.listed
	if !s.UsesS3() && !c.listed.surelyFits() {
		c.packed, c.kept = packToFit(ctx, c.listed)
	}
	if ctx.Err() != nil || s.Workdir.Lost() {
		return ""
	}
	warning := c.kept.warning()
	if warning == "" && !c.kept.cutShort() && !writesBetweenCalls(c.gate) {
		s.checked = c
	}
	return warning
}

// writesBetweenCalls reports whether the policy has an MCP server that is a program. It can change files at any time.
func writesBetweenCalls(gate *policy.Gate) bool {
	return gate == nil || slices.ContainsFunc(gate.Servers(), func(server policy.Server) bool { return server.URL == "" })
}

// listUnlessChecked returns the final listing. It is that of Warning, if the run has succeeded and nothing has happened since.
func (f *finisher) listUnlessChecked(outcome Outcome) listing {
	c := f.checked
	if c != nil && outcome.Err == nil && !f.Workdir.Lost() && c.gate == f.Session.Lease.LastGate() && c.steps == f.countSteps() {
		return c.listed
	}
	return f.list(f.deadlines.listing.ctx)
}

// packUnlessChecked is packToFit for the final listing.
func (f *finisher) packUnlessChecked() (packed []byte, kept listing) {
	if f.checked != nil && f.checked.packed != nil {
		return f.checked.packed, f.checked.kept
	}
	return packToFit(f.deadlines.packing.ctx, f.listed)
}
