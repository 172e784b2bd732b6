package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

var (
	profiles = []v1alpha1.Profile{v1alpha1.ProfileReadOnly, v1alpha1.ProfileSecure, v1alpha1.ProfileCoding, v1alpha1.ProfileFull}
	modes    = []v1alpha1.Mode{v1alpha1.ModeDefault, v1alpha1.ModePermissive, v1alpha1.ModeStrict}
)

// permissions judge tools by name.
type permissions struct {
	// mode is empty if the spec does not set it.
	mode v1alpha1.Mode
	// allow is nil if the spec has no allow list.
	allow, deny, approvalRequired toolNames
}

func (c *compiler) permissions(path *field.Path, spec *v1alpha1.Permissions) permissions {
	names := func(key string, list []string) toolNames {
		return strict.Each(&c.Checker, path.Child(key), list, c.toolName)
	}
	prefixes := func(key string, list []string) toolNames {
		return strict.Each(&c.Checker, path.Child(key), list, c.toolPrefix)
	}

	p := permissions{
		mode:             strict.OneOf(&c.Checker, path.Child("mode"), spec.Mode, modes),
		deny:             append(names("deny", spec.Deny), prefixes("denyPrefixes", spec.DenyPrefixes)...),
		approvalRequired: names("approvalRequired", spec.ApprovalRequired),
	}
	if spec.Allow != nil || spec.AllowPrefixes != nil {
		p.allow = append(append(toolNames{}, names("allow", spec.Allow)...), prefixes("allowPrefixes", spec.AllowPrefixes)...)
		if len(p.allow) == 0 {
			c.Warn(path.Child("allow"), "is empty, so no tool exists; remove it to keep the profile's tools")
		}
	}
	return p
}

// whyOmitted returns the setting that removes a tool from the run, or "" if the policy keeps the tool.
func (p *Policy) whyOmitted(t tool.Tool) string {
	// A ToolPolicy's profile does not limit the tools that it declares. A guardrail's profile does, by their
	// category.
	if needs := leastProfile(t); (t.Program == nil && t.Server == nil || p.Cluster) && slices.Index(profiles, p.profile) < slices.Index(profiles, needs) {
		return fmt.Sprintf("profile: %s (%s needs %s)", p.profile, t.Name, needs)
	}
	switch {
	case p.permissions.deny.has(t.Name):
		return "permissions.deny"
	case p.permissions.allow != nil && !p.permissions.allow.has(t.Name):
		return "permissions.allow (not listed)"
	case t.AsksUser():
		return p.ruleBlockingEveryQuestion()
	}
	return ""
}

// leastProfile returns the smallest profile that includes a tool.
func leastProfile(t tool.Tool) v1alpha1.Profile {
	switch {
	case t.Category == tool.Read, t.AsksUser():
		return v1alpha1.ProfileReadOnly
	case t.Category == tool.Network:
		return v1alpha1.ProfileFull
	case t.Name == tool.RunCommand:
		return v1alpha1.ProfileCoding
	default:
		return v1alpha1.ProfileSecure
	}
}

// askingByDefault is the rule that verdicts cite when the default mode asks for approval.
const askingByDefault = "default mode: all but reading needs approval"

// modeVerdict decides a call on which neither gating nor commands has a verdict.
func (p *Policy) modeVerdict(t tool.Tool) Verdict {
	switch mode := p.permissions.mode; {
	case mode == "" && p.Cluster:
		return p.verdict(allow, "restricts nothing here")
	case mode == v1alpha1.ModePermissive:
		return p.verdict(allow, "permissions.mode: permissive")
	case mode == v1alpha1.ModeStrict:
		return p.verdict(approve, "permissions.mode: strict")
	case t.Category == tool.Read:
		return p.verdict(allow, "default mode: reading is allowed")
	default:
		return p.verdict(approve, askingByDefault)
	}
}

// These are the rules that verdicts cite when a circumstance asks for approval, and no setting does.
const (
	askingToEscalate = "escalate: true"
	askingAboutGit   = "asks before a change to what git executes"
)

// approvalCauses lists the settings and circumstances that make an otherwise allowed call need approval.
func (p *Policy) approvalCauses(c *call) (causes []string) {
	if p.permissions.mode == v1alpha1.ModeStrict {
		causes = append(causes, "permissions.mode: strict")
	}
	if p.permissions.approvalRequired.has(c.tool.Name) {
		causes = append(causes, "permissions.approvalRequired")
	}
	if !p.Cluster && c.tool.Program != nil && c.tool.Program.RequiresApproval {
		causes = append(causes, "customTools: requiresApproval")
	}
	if !p.Cluster && c.changesGit() {
		causes = append(causes, askingAboutGit)
	}
	if c.args[tool.EscalateArg] == true {
		causes = append(causes, askingToEscalate)
	}
	return causes
}

// toolNames holds exact names, and prefixes that end in "*".
type toolNames []string

func (names toolNames) has(name string) bool {
	for _, entry := range names {
		if prefix, isPrefix := strings.CutSuffix(entry, "*"); entry == name || isPrefix && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
