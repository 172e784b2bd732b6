package policy_test

import (
	"encoding/json"
	"flag"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func TestPolicy(t *testing.T) {
	RegisterFailHandler(Fail)
	// The properties see the same cases on every run, unless -rapid.seed asks for others.
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	RunSpecs(t, "Policy")
}

const (
	allow   = v1alpha1.ActionAllow
	approve = v1alpha1.ActionApprove
	block   = v1alpha1.ActionBlock
)

type args = tool.Args

func path(p any) args { return args{"path": p} }

// object returns the policy named p with a spec that is given as YAML.
func object(spec string) json.RawMessage {
	GinkgoHelper()
	raw, err := yaml.YAMLToJSON([]byte("metadata: {name: p}\nspec: " + spec))
	Expect(err).To(Succeed())
	return raw
}

func load(spec string) *policy.Policy {
	GinkgoHelper()
	p, errs := policy.Load(object(spec))
	Expect(errs).To(BeEmpty())
	expectTestsToPass(p)
	return p
}

// clusterObject returns the ClusterToolPolicy named c with a spec that is given as YAML.
func clusterObject(spec string) json.RawMessage {
	GinkgoHelper()
	raw, err := yaml.YAMLToJSON([]byte("kind: ClusterToolPolicy\nmetadata: {name: c}\nspec: " + spec))
	Expect(err).To(Succeed())
	return raw
}

func guardrail(spec string) *policy.Policy {
	GinkgoHelper()
	p, errs := policy.Load(clusterObject(spec))
	Expect(errs).To(BeEmpty())
	expectTestsToPass(p)
	return p
}

func expectTestsToPass(p *policy.Policy) {
	GinkgoHelper()
	_, failures := p.Test()
	Expect(failures).To(BeEmpty())
}

func gateOf(unattended bool, policies ...*policy.Policy) *policy.Gate {
	GinkgoHelper()
	g, err := policy.NewGate(policies, unattended)
	Expect(err).To(Succeed())
	return g
}

// gate returns the gate of a ToolPolicy and any guardrails.
func gate(spec string, guardrails ...string) *policy.Gate {
	GinkgoHelper()
	policies := []*policy.Policy{load(spec)}
	for _, spec := range guardrails {
		policies = append(policies, guardrail(spec))
	}
	return gateOf(false, policies...)
}

func run(command string) policy.Call {
	return policy.Call{Tool: tool.RunCommand, Args: args{"command": command}}
}
func on(name, p string) policy.Call { return policy.Call{Tool: name, Args: path(p)} }

// summary is a verdict's action and its explanation, as tables spell them.
func summary(v policy.Verdict) string { return string(v.Action) + " " + v.Explain() }

// rules returns a spec with these gating rules, which allows all else.
func rules(list string) string { return "{gating: {default: allow, rules: [" + list + "]}}" }
