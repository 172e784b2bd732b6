package policies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/policy"
)

// guardrails are the ClusterToolPolicies, as they bear on one namespace.
type guardrails struct {
	// Applied select the namespace, or may do so. passedOver do not.
	Applied, passedOver []*object
	// Unknown says what the person may not read.
	Unknown []string
}

func listGuardrails(ctx context.Context, c *client.Client) (all []*object, err error) {
	items, err := c.ClusterToolPoliciesJSON(ctx)
	for _, raw := range items {
		all = append(all, parse(raw))
	}
	return all, err
}

// readGuardrails returns the guardrails of the client's namespace. A subject, if given, takes the place of the stored one.
func readGuardrails(ctx context.Context, c *client.Client, subject *object) (g guardrails, err error) {
	all, err := listGuardrails(ctx, c)
	if client.LacksRight(err) {
		g.Unknown = append(g.Unknown, "You may not list ClusterToolPolicies. A guardrail that you cannot see may be stricter.")
	} else if err != nil {
		return g, err
	}
	if subject != nil {
		name := cmp.Or(subject.replaces, subject.Metadata.Name)
		all = append(slices.DeleteFunc(all, func(o *object) bool { return o.Metadata.Name == name }), subject)
		slices.SortFunc(all, func(a, b *object) int { return strings.Compare(a.Metadata.Name, b.Metadata.Name) })
	}
	labels, err := c.NamespaceLabels(ctx)
	mayReadLabels := err == nil
	if err != nil && !apierrors.IsForbidden(err) {
		return g, fmt.Errorf("reading the labels of the namespace %s: %w", c.Namespace, err)
	}
	for _, o := range all {
		if mayReadLabels && !policy.Selects(o.raw, labels) {
			g.passedOver = append(g.passedOver, o)
			continue
		}
		g.Applied = append(g.Applied, o)
		if !mayReadLabels && o.hasSelector() {
			g.Unknown = append(g.Unknown, fmt.Sprintf("You may not read the labels of the namespace %s, so %s is taken to apply there.", c.Namespace, o.cited()))
		}
	}
	return g, nil
}

// runPolicies are all the policies of an imagined run.
type runPolicies struct {
	// own is nil for a run without a ToolPolicy.
	own *object
	guardrails
	// notes say how the policies were chosen, where that may surprise.
	notes []string
}

// policiesWith returns the policies of a run under subject. For a guardrail, with names the run's ToolPolicy as
// NAMESPACE/NAME, or is empty.
func policiesWith(ctx context.Context, c *client.Client, subject *object, with string) (p runPolicies, err error) {
	if !subject.isCluster() {
		p.own = subject
		p.guardrails, err = readGuardrails(ctx, c, nil)
		return p, err
	}
	if subject.inAudit() {
		p.notes = append(p.notes, subject.cited()+" is in Audit, so it changes no verdict. To see its effect, set enforcement: Enforce in a copy.")
	}
	if with == "" {
		p.Applied = []*object{subject}
		p.notes = append(p.notes, "This is a run with no ToolPolicy and no other guardrail. It has no run_command, and asks before it writes. Name a ToolPolicy to try the two together.")
		return p, nil
	}
	namespace, name, _ := strings.Cut(with, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return p, web.BadInput("%.100q does not name a ToolPolicy: write its namespace and its name, such as team/coding", with)
	}
	if p.own, err = read(ctx, c, namespace, name); err != nil {
		return p, err
	}
	p.guardrails, err = readGuardrails(ctx, c.In(namespace), subject)
	if slices.Contains(p.passedOver, subject) {
		p.notes = append(p.notes, fmt.Sprintf("%s does not select the namespace %s, so it takes no part.", subject.cited(), namespace))
	}
	return p, err
}

// load compiles the policies. A ToolPolicy in Audit is judged as if it were in force.
func (p runPolicies) load() (own *policy.Policy, guardrails []*policy.Policy, err error) {
	for _, o := range p.Applied {
		if guardrail, err := o.load(); err == nil {
			guardrails = append(guardrails, guardrail)
		} else if !o.inAudit() { // An invalid guardrail in Audit stops no run.
			return nil, nil, err
		}
	}
	if p.own == nil {
		return nil, guardrails, nil
	}
	if own, err = p.own.load(); err != nil {
		return nil, nil, err
	}
	return own.Enforced(), guardrails, nil
}
