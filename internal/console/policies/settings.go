package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// setting is a block of the spec that has no rules, as lines of phrases.
type setting struct {
	Title string
	Lines [][]phrase
}

func (o *object) settings() (settings []setting) {
	for _, s := range []setting{
		{"Tools", o.toolLines()}, {"Network", o.networkLines()}, {"Publishing", o.publishingLines()},
		{"Sandbox", o.sandboxLines()}, {"Approvals", o.approvalLines()}, {"Runs", o.runLines()},
	} {
		s.Lines = slices.DeleteFunc(s.Lines, func(line []phrase) bool { return len(line) == 0 })
		if len(s.Lines) > 0 {
			settings = append(settings, s)
		}
	}
	return settings
}

func (o *object) toolLines() [][]phrase {
	p := cmp.Or(o.Spec.Permissions, &v1alpha1.Permissions{})
	lines := [][]phrase{
		listed("Listed as the only ones:", p.Allow), listed("Listed by their prefix:", p.AllowPrefixes),
		listed("Removed:", p.Deny), listed("Removed by their prefix:", p.DenyPrefixes), listed("Always ask:", p.ApprovalRequired),
	}
	for _, t := range o.Spec.CustomTools {
		lines = append(lines, slices.Concat(valued("Custom tool", t.Name), listed("runs", t.Command), saidIf(t.RequiresApproval, "and always asks")))
	}
	for _, s := range o.Spec.MCPServers {
		lines = append(lines, slices.Concat(valued("MCP server", s.Name), valued("at", s.URL), listed("runs", s.Command), credential(s.Credential)))
	}
	return lines
}

func (o *object) networkLines() (lines [][]phrase) {
	hosts := cmp.Or(o.Spec.Network, &v1alpha1.NetworkRules{}).Allow
	switch {
	case hosts == nil && o.isCluster():
		return append(lines, said("Not restricted here."))
	case len(hosts) == 0:
		return append(lines, said("No host can be reached."))
	}
	lines = append(lines, saidIf(o.isCluster(), "A ToolPolicy can grant only these:"))
	for _, h := range hosts {
		var ports []string
		for _, port := range h.Ports {
			ports = append(ports, fmt.Sprint(port))
		}
		lines = append(lines, slices.Concat(valued("", h.Host), listed("port", ports), listed("method", h.Methods), listed("below", h.PathPrefixes),
			saidIf(h.ApprovedOnly, "only for an approved call"), credential(h.Credential)))
	}
	return lines
}

func credential(c *v1alpha1.HostCredential) []phrase {
	if c == nil {
		return nil
	}
	return slices.Concat(valued("with the Secret", c.SecretRef.Name), saidIf(c.ApprovedOnly, "if the call was approved"))
}

func (o *object) publishingLines() [][]phrase {
	p, action := o.Spec.Publishing, v1alpha1.ActionApprove
	if o.isCluster() {
		action = v1alpha1.ActionAllow
	}
	if p == nil && o.isCluster() {
		return [][]phrase{said("Not restricted here.")}
	}
	p = cmp.Or(p, &v1alpha1.Publishing{})
	action = cmp.Or(p.Action, action)
	return [][]phrase{
		valued("Opening a pull request:", string(action)), listed("Paths that always ask:", p.Protected),
		saidIf(p.Protected == nil && action == v1alpha1.ActionAllow, "Files that configure CI or git, name owners or instruct agents always ask."),
	}
}

func (o *object) sandboxLines() [][]phrase {
	s := cmp.Or(o.Spec.Sandbox, &v1alpha1.SandboxRules{})
	return [][]phrase{listed("Writable:", s.Writable), listed("Hidden:", s.Hidden), listed("Backends:", s.Backends)}
}

func (o *object) approvalLines() [][]phrase {
	a := cmp.Or(o.Spec.Approvals, &v1alpha1.ApprovalRules{})
	approvers := cmp.Or(a.Approvers, &v1alpha1.Approvers{})
	lines := [][]phrase{
		listed("Users who decide:", approvers.Users), listed("Groups that decide:", approvers.Groups), valued("People needed:", optional(a.Required)),
		saidIf(a.AllowSelfApproval != nil && !*a.AllowSelfApproval, "The creator of a run may not approve its calls."),
		saidIf(a.Rehearse, "A process is rehearsed before a person is asked."),
	}
	if a.Timeout != nil {
		lines = append(lines, valued("Expire after", shortDuration.Replace(a.Timeout.Duration.String())))
	}
	return lines
}

var shortDuration = strings.NewReplacer("h0m0s", "h", "m0s", "m")

func (o *object) runLines() [][]phrase {
	r := cmp.Or(o.Spec.Runs, &v1alpha1.RunRules{})
	limits := cmp.Or(r.Limits, &v1alpha1.LimitCeilings{})
	lines := [][]phrase{
		listed("Models:", r.Models), listed("Model servers:", r.BaseURLs), listed("Headers:", r.Headers), listed("Images:", r.Images),
		listed("Harnesses:", r.Harnesses), listed("Harness images:", r.HarnessImages), listed("MCP servers:", r.MCPURLs),
		listed("Repositories:", r.GitURLs), listed("Forges:", r.Forges), listed("Output endpoints:", r.OutputEndpoints),
		valued("Most turns:", optional(limits.Turns)), valued("Most tokens:", optional(limits.Tokens)), valued("Most dollars:", optional(limits.Cost)),
	}
	if limits.ActiveTime != nil {
		lines = append(lines, valued("Most active time:", shortDuration.Replace(limits.ActiveTime.Duration.String())))
	}
	return lines
}

func optional[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}
