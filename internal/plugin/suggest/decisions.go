// Package suggest proposes narrow rules for the calls that people always approve.
//
// Decisions gathers what people approved and refused. Each approved call yields a few candidates (candidate.go). A candidate
// becomes a proposal once the gate has shown that it allows enough of those calls and nothing that was refused (propose.go).
package suggest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// maxBytes bounds the calls that Decisions keeps. Each counts as its arguments and callOverhead.
const (
	maxBytes     = 512 << 20
	callOverhead = 1 << 10
)

// Decisions holds the calls that were approved, refused or blocked. It keeps identical calls once.
type Decisions struct {
	approved []*approvedCall
	// refused are the calls that a person rejected or edited. blocked are those that a policy blocked.
	refused, blocked []*recorded.Call
	// unclear has the tools of which a person may have refused a call whose arguments are lost.
	unclear map[string]bool

	seen map[[sha256.Size]byte]*approvedCall
	size int
}

// approvedCall is a call, and how often people approved it.
type approvedCall struct {
	*recorded.Call
	times, questions int
	approvers        []string
	// taken is set once a proposal allows the call.
	taken bool
}

// Add takes in a recorded call.
func (d *Decisions) Add(c *recorded.Call) error {
	if d.seen == nil {
		d.seen, d.unclear = map[[sha256.Size]byte]*approvedCall{}, map[string]bool{}
	}
	if c.Verdict.AsksUser() { // No rule can answer a question.
		return nil
	}
	if c.Tool == tool.Publish { // Each is about another change, so no approvals speak for publishing unasked.
		return nil
	}
	wasAsked := c.Verdict.Action == v1alpha1.ActionApprove
	isRefused := c.Decision == recorded.Rejected || c.Decision == recorded.Edited || c.Lost && wasAsked
	isApproved := c.Decision == recorded.Approved && !c.Lost && !c.ByPerson && !c.Verify
	isBlocked := c.Verdict.Action == v1alpha1.ActionBlock && !c.Verdict.NeedsPerson() && !c.Lost
	if !isRefused && !isApproved && !isBlocked {
		return nil
	}
	if _, err := c.ForGate(); isRefused && (err != nil || c.Arguments == "") {
		if c.Verdict.Path == "" {
			d.unclear[c.Tool] = true
			return nil
		}
		arguments, _ := json.Marshal(tool.Args{tool.PathArg: c.Verdict.Path}) // A string always encodes.
		c.Arguments = string(arguments)
	}

	key := sha256.Sum256(fmt.Appendf(nil, "%t %q %q %q %q %v %v %s", isRefused, c.Run.Policy, c.Tool, c.Verdict.Rule, c.Verdict.Path, c.Symlinks, c.Deps, c.Arguments))
	if d.seen[key] == nil {
		d.size += len(c.Arguments) + callOverhead
		if d.size > maxBytes {
			return fmt.Errorf("the calls that people decided take more than %d MiB; read fewer runs", maxBytes>>20)
		}
		d.seen[key] = &approvedCall{Call: c}
		switch {
		case isRefused:
			d.refused = append(d.refused, c)
		case isBlocked:
			d.blocked = append(d.blocked, c)
		default:
			d.approved = append(d.approved, d.seen[key])
		}
	}
	a := d.seen[key]
	a.times, a.questions, a.approvers = a.times+1, a.questions+len(c.Approvers), union(a.approvers, c.Approvers)
	return nil
}

// AddRefusal takes in an Approval that a person rejected or edited. arguments are its exact ones, or nil if those are lost.
func (d *Decisions) AddRefusal(a *v1alpha1.Approval, arguments []byte) error {
	request := a.Spec.Request
	c := &recorded.Call{Run: &recorded.Run{Name: request.Run}, ID: request.CallID, Tool: request.Tool, Arguments: string(arguments), Decision: recorded.Rejected}
	// A path that was escaped or cut for display names another file.
	if path := request.ResolvedPath; !strings.Contains(path, `\`) && !strings.Contains(path, "[cut: ") {
		c.Verdict.Path = path
	}
	return d.Add(c)
}

// union adds to names those of more that it lacks.
func union(names, more []string) []string {
	for _, name := range more {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
