package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/slip"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// maxDead ends the search in a policy that is full of slips, as mending an entry costs more than reading it.
const maxDead = 2000

// slipFinder looks through a compiled spec for entries that a typing slip keeps from matching. It
// changes nothing of what they mean.
type slipFinder struct {
	*compiler
	// refused has the mistakes that compiling found, by field.
	refused map[string]*field.Error
}

func (c *compiler) findSlips(d *document) {
	f := slipFinder{compiler: c, refused: map[string]*field.Error{}}
	for _, err := range slices.Concat(c.Errors, c.DeadEntries) {
		f.refused[err.Field] = err
	}
	rules := &d.spec.PolicyRules
	if d.cluster() {
		rules = &d.clusterSpec.PolicyRules
	}
	f.inPermissions(specPath.Child("permissions"), orZero(rules.Permissions))
	f.inGating(specPath.Child("gating", "rules"), orZero(rules.Gating).Rules)
	f.inCommands(specPath.Child("commands", "rules"), orZero(rules.Commands).Rules)
	f.inRuns(specPath.Child("runs"), orZero(d.clusterSpec.Runs))

	sandbox := orZero(rules.Sandbox)
	f.inList(specPath.Child("sandbox", "writable"), sandbox.Writable, slip.Writable)
	f.inList(specPath.Child("sandbox", "hidden"), sandbox.Hidden, slip.Hidden)
	for i, rule := range orZero(rules.Network).Allow {
		f.note(specPath.Child("network", "allow").Index(i).Child("host"), rule.Host, slip.Host(rule.Host))
	}
	approvers := orZero(orZero(rules.Approvals).Approvers)
	f.inList(specPath.Child("approvals", "approvers", "users"), approvers.Users, slip.Subject)
	f.inList(specPath.Child("approvals", "approvers", "groups"), approvers.Groups, slip.Group)
}

func (f slipFinder) inPermissions(path *field.Path, spec v1alpha1.Permissions) {
	f.inList(path.Child("allow"), spec.Allow, f.toolSlip)
	f.inList(path.Child("deny"), spec.Deny, f.toolSlip)
	f.inList(path.Child("approvalRequired"), spec.ApprovalRequired, f.toolSlip)
	f.inList(path.Child("allowPrefixes"), spec.AllowPrefixes, f.toolSlip)
	f.inList(path.Child("denyPrefixes"), spec.DenyPrefixes, f.toolSlip)
}

func (f slipFinder) inGating(path *field.Path, rules []v1alpha1.GatingRule) {
	for i, rule := range rules {
		at := path.Index(i)
		f.inList(at.Child("tools"), rule.Tools, f.toolSlip)
		f.inList(at.Child("inside"), rule.Inside, func(entry string) slip.Finding { return slip.Place(entry, "outside") })
		f.inList(at.Child("outside"), rule.Outside, func(entry string) slip.Finding { return slip.Place(entry, "inside") })
	}
}

func (f slipFinder) inCommands(path *field.Path, rules []v1alpha1.CommandRule) {
	for i, rule := range rules {
		at := path.Index(i)
		f.inList(at.Child("commands"), rule.Commands, slip.Program)
		f.inList(at.Child("subcommands"), rule.Subcommands, func(entry string) slip.Finding { return slip.Subcommand(entry, rule.Commands) })
		f.inList(at.Child("flagsAny"), rule.FlagsAny, slip.Flag)
	}
}

func (f slipFinder) inRuns(path *field.Path, spec v1alpha1.RunRules) {
	f.inList(path.Child("models"), spec.Models, slip.Model)
	f.inList(path.Child("headers"), spec.Headers, slip.Header)
	f.inList(path.Child("images"), spec.Images, slip.Image)
	f.inList(path.Child("baseURLs"), spec.BaseURLs, slip.URL)
	f.inList(path.Child("mcpURLs"), spec.MCPURLs, slip.URL)
	f.inList(path.Child("gitURLs"), spec.GitURLs, slip.URL)
	f.inList(path.Child("outputEndpoints"), spec.OutputEndpoints, slip.URL)
}

func (f slipFinder) toolSlip(name string) slip.Finding {
	if _, known := tool.Find(f.tools, canonical(name)); known || validName.MatchString(name) && f.serves(name) {
		return slip.Finding{}
	}
	return slip.Tool(name)
}

func (f slipFinder) inList(path *field.Path, entries []string, check func(string) slip.Finding) {
	for i, entry := range entries[:min(len(entries), strict.MaxItems)] {
		if len(f.DeadEntries) >= maxDead {
			return
		}
		if entry == "" {
			f.note(path.Index(i), entry, slip.Finding{Cause: "is empty", Fix: strict.QuoteOrRemove})
		} else {
			f.note(path.Index(i), entry, check(entry))
		}
	}
}

// note records a slip. If the entry is refused already, the slip is the better explanation.
func (f slipFinder) note(path *field.Path, entry string, found slip.Finding) {
	if found.Cause == "" {
		return
	}
	switch err := f.refused[path.String()]; {
	case err != nil && !found.Doubtful:
		err.Detail = found.String()
	case found.Doubtful:
		f.Warn(path, "%s", found)
	default:
		f.Dead(path, entry, found.String())
	}
}

func orZero[T any](block *T) (value T) {
	if block != nil {
		return *block
	}
	return value
}
