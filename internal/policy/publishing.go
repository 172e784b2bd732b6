package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// publishing judges the change that a run would push.
type publishing struct {
	// action is empty if the spec does not set it.
	action    v1alpha1.Action
	protected protectedPaths
	// unrestricted is set if not even a link or a submodule asks.
	unrestricted bool
}

func (c *compiler) publishing(path *field.Path, spec *v1alpha1.Publishing) *publishing {
	rules := &publishing{action: strict.OneOf(&c.Checker, path.Child("action"), spec.Action, v1alpha1.Actions()), protected: defaultProtected}
	if spec.Protected == nil {
		return rules
	}
	at := path.Child("protected")
	rules.protected = newProtectedPaths(strict.Each(&c.Checker, at, spec.Protected, c.protectedGlob)...)
	ciFiles := []string{".github/workflows/ci.yml", ".gitlab-ci.yml", ".gitea/workflows/ci.yml", ".forgejo/workflows/ci.yml"}
	switch {
	case rules.action == block:
		c.Warn(at, "has no effect, as the action blocks every change")
	case rules.action == allow && !c.policy.Cluster && !slices.ContainsFunc(ciFiles, rules.protected.cover):
		c.Warn(at, "replaces the default list, so a change to the forge's CI is published unasked; add .github/** or your forge's files")
	}
	return rules
}

func (c *compiler) protectedGlob(path *field.Path, entry string) string {
	if strings.HasPrefix(entry, "!") {
		c.Invalid(path, entry, `is an exception, which this list does not take; list only what is protected, and write ./!name for a name that starts with "!"`)
	}
	return c.glob(path, entry)
}

// publishingRules returns the policy's block, or what holds without one.
func (p *Policy) publishingRules() *publishing {
	return cmp.Or(p.publishing, &publishing{protected: defaultProtected, unrestricted: p.Cluster})
}

// publicationVerdicts returns the verdict of each of the policy's settings that has one. There is at least one.
func (p *Policy) publicationVerdicts(publication Publication) (verdicts []Verdict) {
	rules := p.publishingRules()
	switch {
	case rules.action != "":
		verdicts = append(verdicts, p.verdict(rules.action, "publishing.action"))
	case p.Cluster:
		verdicts = append(verdicts, p.verdict(allow, "restricts nothing here"))
	default:
		verdicts = append(verdicts, p.verdict(approve, "publishing.action (approve by default)"))
	}
	for _, address := range []string{publication.Repository, publication.APIURL} {
		if address != "" && !p.runs.forges.allows(address) {
			verdicts = append(verdicts, p.blockFor("runs.forges, which does not list "+shownPath(address)))
		}
	}
	if p.permissions.mode == v1alpha1.ModeStrict {
		verdicts = append(verdicts, p.verdict(approve, "permissions.mode: strict"))
	}
	for _, change := range publication.Changes {
		if protected, asks := rules.protects(change); asks {
			v := p.verdict(approve, "publishing.protected")
			v.Part, v.Doubt = shownPath(change.Path), protected.Why
			verdicts = append(verdicts, v)
			break
		}
	}
	for _, pin := range p.pins {
		if pin.holdsFor(publication) {
			verdicts = append(verdicts, p.verdict(pin.action, pin.rule))
		}
	}
	return verdicts
}

// judgePublication returns the policy's verdict, and the rules that ask. The scope covers no other call.
func (p *Policy) judgePublication(publication Publication) (v Verdict, s Scope) {
	s = Scope{tool: tool.Publish, exact: true}
	for _, other := range p.publicationVerdicts(publication) {
		v = stricter(v, other)
		if other.Action == approve {
			s.addAsking(askingRule{AskingRule: v1alpha1.AskingRule{Policy: p.Name, Rule: strings.TrimPrefix(other.Rule, p.Name+" ")}})
		}
	}
	return v, s
}

// JudgePublication returns the verdict on a publication, with its Questions. The Message of a block is for people.
func (g *Gate) JudgePublication(publication Publication) Verdict {
	v, _ := g.ForPublication(publication).JudgeIn(Call{Tool: tool.Publish}, nil) // Only files can fail.
	return v
}

// ForPublication returns the gate whose only tool is tool.Publish. It judges a call of that tool by the publication,
// and not by the call's arguments, which are only a summary.
func (g *Gate) ForPublication(publication Publication) *Gate {
	adapted := *g
	adapted.publication, adapted.tools, adapted.listed = &publication, []tool.Tool{tool.Publisher()}, true
	adapted.candidates = g.adaptCandidates(func(c *Gate) *Gate { return c.ForPublication(publication) })
	return &adapted
}

func (g *Gate) judgePublication(publication Publication) (v Verdict) {
	for _, p := range g.enforced {
		other, _ := p.judgePublication(publication)
		v = stricter(v, other)
	}
	v = g.finishPublication(v)
	if v.Action == approve {
		v.Questions = g.questionsOf(func(p *Policy) (Verdict, Scope) { return p.judgePublication(publication) })
	}
	for _, p := range g.audited {
		would, _ := p.judgePublication(publication)
		if would = g.finishPublication(would); would.Action.StricterThan(v.Action) {
			v.Audit = append(v.Audit, auditLine(would.Action, would.Explain()))
		}
	}
	return v
}

// finishPublication is finish, with a message for people.
func (g *Gate) finishPublication(v Verdict) Verdict {
	why := v.Explain()
	switch v = g.finish(v); {
	case v.NeedsPerson():
		v.Message = fmt.Sprintf("Publishing needs a person's approval by %s, and the run is unattended.", why)
	case v.Action == block:
		v.Message = fmt.Sprintf("Publishing is blocked by %s.", why)
	}
	return v
}

// ProtectedChanges returns the changes of a publication about which an enforced policy asks, whatever its action.
func (g *Gate) ProtectedChanges(publication Publication) (changes []ProtectedChange) {
	var all []*publishing
	for _, p := range g.enforced {
		all = append(all, p.publishingRules())
	}
	for _, change := range publication.Changes {
		for _, rules := range all {
			if protected, asks := rules.protects(change); asks {
				changes = append(changes, protected)
				break
			}
		}
	}
	return changes
}

// WhyNeverPublishes says why a new run could publish no change at all, or returns "". If the gate lacks the run's own
// policy, only the guardrails count.
func (g *Gate) WhyNeverPublishes(spec *v1alpha1.AgentRunSpec) string {
	var v Verdict
	for _, p := range g.enforced {
		if p != defaultPolicy || spec.PolicyRef == nil {
			other, _ := p.judgePublication(Publication{})
			v = stricter(v, other)
		}
	}
	switch {
	case v.Action == block:
		return "it is blocked by " + v.Explain()
	case v.Action == approve && spec.IsUnattended():
		return v.Explain() + " asks a person, and the run is unattended; set unattended: false, or use a policy with publishing.action: allow"
	}
	return ""
}
