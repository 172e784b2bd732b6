package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/policy/typo"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// maxDead stops the search in a policy that is full of typos, because working out a correction is expensive.
const maxDead = 2000

// typoFinder searches a compiled spec for entries that a typo keeps from ever matching. It only reports them, and
// does not change their meaning.
type typoFinder struct {
	*compiler
	// refused holds the errors that compiling has already found, by field.
	refused map[string]*field.Error
}

func (c *compiler) findTypos(d *document) {
	f := typoFinder{compiler: c, refused: map[string]*field.Error{}}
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
	f.inList(specPath.Child("sandbox", "writable"), sandbox.Writable, typo.Writable)
	f.inList(specPath.Child("sandbox", "hidden"), sandbox.Hidden, typo.Hidden)
	f.inList(specPath.Child("publishing", "protected"), orZero(rules.Publishing).Protected, typo.Hidden)
	for i, rule := range orZero(rules.Network).Allow {
		f.note(specPath.Child("network", "allow").Index(i).Child("host"), rule.Host, typo.Host(rule.Host))
	}
	approvers := orZero(orZero(rules.Approvals).Approvers)
	f.inList(specPath.Child("approvals", "approvers", "users"), approvers.Users, typo.Subject)
	f.inList(specPath.Child("approvals", "approvers", "groups"), approvers.Groups, typo.Group)
}

func (f typoFinder) inPermissions(path *field.Path, spec v1alpha1.Permissions) {
	f.inList(path.Child("allow"), spec.Allow, f.toolTypo)
	f.inList(path.Child("deny"), spec.Deny, f.toolTypo)
	f.inList(path.Child("approvalRequired"), spec.ApprovalRequired, f.toolTypo)
	f.inList(path.Child("allowPrefixes"), spec.AllowPrefixes, f.toolTypo)
	f.inList(path.Child("denyPrefixes"), spec.DenyPrefixes, f.toolTypo)
}

func (f typoFinder) inGating(path *field.Path, rules []v1alpha1.GatingRule) {
	for i, rule := range rules {
		at := path.Index(i)
		f.inList(at.Child("tools"), rule.Tools, f.toolTypo)
		f.inList(at.Child("inside"), rule.Inside, func(entry string) typo.Finding { return typo.Place(entry, "outside") })
		f.inList(at.Child("outside"), rule.Outside, func(entry string) typo.Finding { return typo.Place(entry, "inside") })
	}
}

func (f typoFinder) inCommands(path *field.Path, rules []v1alpha1.CommandRule) {
	for i, rule := range rules {
		at := path.Index(i)
		f.inList(at.Child("commands"), rule.Commands, typo.Program)
		f.inList(at.Child("subcommands"), rule.Subcommands, func(entry string) typo.Finding { return typo.Subcommand(entry, rule.Commands) })
		f.inList(at.Child("flagsAny"), rule.FlagsAny, typo.Flag)
	}
}

func (f typoFinder) inRuns(path *field.Path, spec v1alpha1.RunRules) {
	f.inList(path.Child("models"), spec.Models, typo.Model)
	f.inList(path.Child("headers"), spec.Headers, typo.Header)
	f.inList(path.Child("images"), spec.Images, typo.Image)
	f.inList(path.Child("harnesses"), spec.Harnesses, typo.Harness)
	f.inList(path.Child("harnessImages"), spec.HarnessImages, typo.Image)
	f.inList(path.Child("baseURLs"), spec.BaseURLs, typo.URL)
	f.inList(path.Child("mcpURLs"), spec.MCPURLs, typo.URL)
	f.inList(path.Child("gitURLs"), spec.GitURLs, typo.URL)
	f.inList(path.Child("forges"), spec.Forges, typo.URL)
	f.inList(path.Child("outputEndpoints"), spec.OutputEndpoints, typo.URL)
}

func (f typoFinder) toolTypo(name string) typo.Finding {
	if _, known := tool.Find(f.tools, canonicalName(name)); known || validName.MatchString(name) && f.serves(name) {
		return typo.Finding{}
	}
	return typo.Tool(name)
}

func (f typoFinder) inList(path *field.Path, entries []string, check func(string) typo.Finding) {
	for i, entry := range entries[:min(len(entries), strict.MaxItems)] {
		if len(f.DeadEntries) >= maxDead {
			return
		}
		if entry == "" {
			f.note(path.Index(i), entry, typo.Finding{Cause: "is empty", Fix: strict.QuoteOrRemove})
		} else {
			f.note(path.Index(i), entry, check(entry))
		}
	}
}

// note records a typo. If compiling has already refused the entry, the typo replaces that error's explanation.
func (f typoFinder) note(path *field.Path, entry string, found typo.Finding) {
	if found.Cause == "" {
		return
	}
	switch err := f.refused[path.String()]; {
	case err != nil && !found.Uncertain:
		err.Detail = found.String()
	case found.Uncertain:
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
