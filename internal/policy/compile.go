package policy

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/command"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// compiler turns a spec into a Policy and collects every error on the way. The methods that compile a block of the
// spec are in the file named after that block.
type compiler struct {
	strict.Checker
	policy *Policy
	// tools are the tools that the policy can name: the built-in tools and its custom tools.
	tools []tool.Tool
	// servers are the names of the policy's MCP servers.
	servers []string
}

func newCompiler(name string, cluster bool) *compiler {
	return &compiler{policy: &Policy{Name: name, Cluster: cluster}, tools: tool.Builtin()}
}

func (c *compiler) toolPolicy(spec *v1alpha1.ToolPolicySpec) {
	c.policy.Audit = c.inAudit(spec.Enforcement)
	c.policy.CandidateFor = c.candidateFor(spec.CandidateFor)
	if path := specPath.Child("customTools"); c.AtMost(path, len(spec.CustomTools), maxCustomTools, "tools") {
		c.policy.customTools = strict.Each(&c.Checker, path, spec.CustomTools, c.customTool)
	}
	if path := specPath.Child("mcpServers"); c.AtMost(path, len(spec.MCPServers), maxServers, "servers") {
		c.policy.servers = strict.Each(&c.Checker, path, spec.MCPServers, c.server)
	}
	c.rules(&spec.PolicyRules, v1alpha1.ProfileSecure)
}

func (c *compiler) clusterPolicy(spec *v1alpha1.ClusterToolPolicySpec) {
	c.policy.Audit = c.inAudit(spec.Enforcement)
	if _, err := selectorOf(spec.NamespaceSelector); err != nil {
		c.Problem(specPath.Child("namespaceSelector"), "%v", err)
	}
	if spec.Runs != nil {
		c.policy.runs = c.runRules(specPath.Child("runs"), spec.Runs)
	}
	c.rules(&spec.PolicyRules, v1alpha1.ProfileFull)
}

func (c *compiler) rules(spec *v1alpha1.PolicyRules, defaultProfile v1alpha1.Profile) {
	p := c.policy
	c.tools = withAskUser(c.tools)
	p.profile = cmp.Or(strict.OneOf(&c.Checker, specPath.Child("profile"), spec.Profile, profiles), defaultProfile)
	p.named = c.ruleNames(spec)
	if spec.Permissions != nil {
		p.permissions = c.permissions(specPath.Child("permissions"), spec.Permissions)
	}
	if spec.Gating != nil {
		p.gating = c.gating(specPath.Child("gating"), spec.Gating)
		p.restrictsByGlob = slices.ContainsFunc(spec.Gating.Rules, restrictsByGlob)
	}
	if spec.Commands != nil {
		p.commands = command.Compile(&c.Checker, specPath.Child("commands"), spec.Commands, p.Cluster)
	}
	if spec.Sandbox != nil {
		p.sandbox = c.sandbox(specPath.Child("sandbox"), spec.Sandbox)
	}
	if spec.Network != nil {
		p.network = c.network(specPath.Child("network"), spec.Network)
	}
	if spec.Publishing != nil {
		p.publishing = c.publishing(specPath.Child("publishing"), spec.Publishing)
	}
	if spec.Approvals != nil {
		p.approvals = c.approvalRules(specPath.Child("approvals"), spec.Approvals)
	}
	p.tests = strict.Each(&c.Checker, specPath.Child("tests"), spec.Tests, c.test)
}

// action checks an action that is required.
func (c *compiler) action(path *field.Path, action v1alpha1.Action) v1alpha1.Action {
	if action == "" {
		c.Required(path, "give allow, approve or block")
	}
	return strict.OneOf(&c.Checker, path, action, v1alpha1.Actions())
}

func (c *compiler) directory(path *field.Path, dir string) string {
	clean, err := workspace.Clean(dir)
	if err != nil {
		c.Invalid(path, dir, err.Error())
	} else if workspace.IsGlob(clean) {
		return c.directoryGlob(path, clean)
	}
	return clean
}

// duration checks an optional duration, and returns zero if it is unset.
func (c *compiler) duration(path *field.Path, d *metav1.Duration) time.Duration {
	if d == nil {
		return 0
	}
	if d.Duration < time.Second {
		c.Problem(path, "must be at least 1s, such as 90s, 30m or 72h")
	}
	return d.Duration
}
