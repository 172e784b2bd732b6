package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// testsCost limits the total CEL cost of a policy's tests, because the manager runs them.
const testsCost = 2 * callCost

// test is an entry of spec.tests.
type test struct {
	path       *field.Path
	call       Call
	unattended bool
	expect     v1alpha1.Action
	// publication is set for a test of tool.Publish.
	publication *Publication
}

func (c *compiler) test(path *field.Path, spec v1alpha1.PolicyTest) test {
	if spec.Tool == "" {
		c.Required(path.Child("tool"), "name the tool that the test calls")
	} else if _, known := tool.Find(c.tools, canonicalName(spec.Tool)); !known && !c.serves(spec.Tool) {
		// A test may call an unknown tool on purpose, but a misspelt name would pass for the wrong reason.
		if meant, near := text.Nearest(spec.Tool, tool.Names(c.tools)); near {
			c.Warn(path.Child("tool"), "%q is no tool, so any policy blocks it; did you mean %q?", spec.Tool, meant)
		}
	}
	t := test{
		path:       path,
		call:       Call{Tool: canonicalName(spec.Tool), Args: c.object(path.Child("args"), spec.Args), Deps: c.object(path.Child("deps"), spec.Deps)},
		unattended: spec.Unattended,
		expect:     c.action(path.Child("expect"), spec.Expect),
	}
	if spec.Tool == tool.Publish {
		publication, err := ExamplePublication(t.call.Args)
		if err != nil {
			c.Problem(path.Child("args"), "%v", err)
		}
		t.publication = &publication
	}
	return t
}

func (c *compiler) object(path *field.Path, raw *runtime.RawExtension) map[string]any {
	if raw == nil {
		return nil
	}
	object, err := tool.ParseArgs(raw.Raw)
	if err != nil {
		c.Problem(path, "must be a mapping, such as {path: out/a.txt}")
	}
	return object
}

// Test judges the examples in spec.tests, and returns an error for each that gets another verdict.
func (p *Policy) Test() (total int, failures field.ErrorList) {
	for _, f := range p.failingTests() {
		failures = append(failures, f.err)
	}
	return len(p.tests), failures
}

func (p *Policy) failingTests() (failures []flaw) {
	gates := map[bool]*Gate{false: p.isolatedGate(false), true: p.isolatedGate(true)}
	var cost uint64
	for _, test := range p.tests {
		var shared callState
		gate := gates[test.unattended]
		if test.publication != nil {
			gate = gate.ForPublication(*test.publication)
		}
		if v := gate.judge(test.call, &shared); v.Action != test.expect {
			failures = append(failures, test.failure(v.Action, fmt.Sprintf("expects %s, but the verdict is %s (%s); %s",
				test.expect, v.Action, v.Explain(), test.fixAdvice(v))))
		}
		cost += shared.cost
		if cost > testsCost {
			return append(failures, test.failure("", "takes the conditions past the cost limit for all tests; simplify them"))
		}
	}
	return failures
}

func (t test) failure(got v1alpha1.Action, problem string) flaw {
	f := flaw{
		err:     strict.Problem(t.path, "%s", problem),
		key:     fmt.Sprintf("%s %#v %#v %t %s %s", t.call.Tool, t.call.Args, t.call.Deps, t.unattended, t.expect, got),
		warning: t.path.String() + " " + problem,
	}
	if got != "" {
		f.pin = t.pin(got)
	}
	if f.pin != nil {
		f.warning = fmt.Sprintf("%s fails, so its call is held to %s: it %s", t.path, f.pin.action, problem)
	}
	return f
}

// fixAdvice says how to fix a failed test.
func (t test) fixAdvice(got Verdict) string {
	if t.expect == allow && strings.Contains(got.Rule, askingByDefault) {
		return "add a rule that allows the call, or set gating.default: allow to allow all that no rule matches"
	}
	return "change the rules or the test"
}

// isolatedGate returns a gate in which only this policy restricts anything. A guardrail is paired with a ToolPolicy
// that allows everything and declares the tools and MCP servers that the guardrail's tests call.
func (p *Policy) isolatedGate(unattended bool) *Gate {
	policies := []*Policy{p.Enforced()}
	if p.Cluster {
		open := &Policy{Name: "(an open ToolPolicy)", profile: v1alpha1.ProfileFull, permissions: permissions{mode: v1alpha1.ModePermissive}}
		open.publishing = &publishing{action: allow, unrestricted: true}
		for _, test := range p.tests {
			if server, isMCP := tool.ServerOf(test.call.Tool); isMCP {
				if len(open.servers) < maxServers && !slices.ContainsFunc(open.servers, func(s Server) bool { return s.Name == server }) {
					open.servers = append(open.servers, Server{Server: &tool.Server{Name: server}})
				}
			} else if _, builtin := tool.Find(builtinTools, test.call.Tool); !builtin && toolNames(p.unverified).has(test.call.Tool) || test.needsCustomAskUser() {
				t, _ := tool.Tool{Name: test.call.Tool, Category: tool.Execute, Program: &tool.Program{Command: []string{"true"}}}.WithParameters(nil)
				open.customTools = append(open.customTools, t)
			}
		}
		policies = append(policies, open)
	}
	g, _ := NewGate(policies, unattended) // there is one ToolPolicy
	return g
}
