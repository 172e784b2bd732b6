package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
)

// phrase is some words, and the literal values that follow them.
type phrase struct {
	Words  string
	Values []string
}

// listed returns the phrase for a list. It returns none for a list that is not set, which differs from an empty one.
func listed[S ~string](words string, list []S) []phrase {
	switch {
	case list == nil:
		return nil
	case len(list) == 0:
		return said(words + " none")
	}
	p := phrase{Words: words}
	for _, value := range list {
		p.Values = append(p.Values, string(value))
	}
	return []phrase{p}
}

// valued returns the phrase for a value, or none if that is empty.
func valued(words, value string) []phrase {
	if value == "" {
		return nil
	}
	return listed(words, []string{value})
}

func said(words string) []phrase { return []phrase{{Words: words}} }

func saidIf(holds bool, words string) []phrase {
	if !holds {
		return nil
	}
	return said(words)
}

// rule is a row in a list of rules.
type rule struct {
	// field is how a verdict that the rule gave begins, after the policy's name.
	field string
	// Index is empty for a default.
	Index, Name, Message string
	Matches              []phrase
	Action               v1alpha1.Action
}

func numbered(block string, index int, name string, action v1alpha1.Action, message string, matches ...[]phrase) rule {
	r := rule{Index: strconv.Itoa(index), Name: name, Action: action, Message: message, Matches: slices.Concat(matches...)}
	r.field = fmt.Sprintf("%s.rules[%s]", block, cmp.Or(name, r.Index))
	return r
}

func fallback(field, words string, action v1alpha1.Action) rule {
	return rule{field: field, Matches: said(words), Action: action}
}

func (r rule) gave(policy, verdictRule string) bool {
	return strings.HasPrefix(verdictRule, policy+" "+r.field)
}

func (o *object) gatingRules() (rules []rule) {
	gating := cmp.Or(o.Spec.Gating, &v1alpha1.Gating{})
	for i, r := range gating.Rules {
		rules = append(rules, numbered("gating", i, r.Name, r.Action, r.Message,
			listed("tool", r.Tools), listed("category", r.Categories), valued("with the argument", cmp.Or(r.PathArg, r.PathArgAlias)),
			listed("inside", r.Inside), listed("outside", r.Outside), valued("when", r.When)))
	}
	const other = "Any other call"
	switch mode := o.mode(); {
	case gating.Default != "":
		return append(rules, fallback("gating.default", other, gating.Default))
	case mode == v1alpha1.ModePermissive:
		return append(rules, fallback("permissions.mode: permissive", other, v1alpha1.ActionAllow))
	case mode == v1alpha1.ModeStrict:
		return append(rules, fallback("permissions.mode: strict", other, v1alpha1.ActionApprove))
	}
	return append(rules, fallback("default mode: reading", other+" that only reads", v1alpha1.ActionAllow), fallback("default mode: all", other, v1alpha1.ActionApprove))
}

func (o *object) gatingAdvice() string {
	advice := "The first rule that matches a call decides."
	if o.Spec.Commands != nil && (o.Spec.Gating == nil || o.Spec.Gating.Default == "") {
		advice += " A command that no rule here matches is left to the command rules."
	}
	if o.mode() == v1alpha1.ModeStrict {
		advice += " In the mode strict, even a call that a rule allows waits for a person."
	}
	return advice
}

func (o *object) commandRules() (rules []rule) {
	commands := o.Spec.Commands
	for i, r := range commands.Rules {
		rules = append(rules, numbered("commands", i, r.Name, r.Action, r.Message,
			listed("program", r.Commands), listed("subcommand", r.Subcommands), listed("any flag of", r.FlagsAny),
			listed("any effect of", r.EffectsAny), saidIf(r.ReadOnly != nil, "only reads")))
	}
	unparseable := cmp.Or(commands.Unparseable, v1alpha1.ActionApprove)
	if commands.Default.StricterThan(unparseable) {
		unparseable = commands.Default
	}
	return append(rules, fallback("commands.default", "Any other command", commands.Default),
		fallback("commands.unparseable", "What cannot be known, such as eval", unparseable))
}

func (o *object) ruleCount() (count int) {
	if o.Spec.Gating != nil {
		count += len(o.Spec.Gating.Rules)
	}
	if o.Spec.Commands != nil {
		count += len(o.Spec.Commands.Rules)
	}
	return count
}

func (o *object) profile() v1alpha1.Profile {
	if o.isCluster() {
		return cmp.Or(o.Spec.Profile, v1alpha1.ProfileFull)
	}
	return cmp.Or(o.Spec.Profile, v1alpha1.ProfileSecure)
}

func (o *object) mode() v1alpha1.Mode {
	mode := cmp.Or(o.Spec.Permissions, &v1alpha1.Permissions{}).Mode
	if o.isCluster() {
		return cmp.Or(mode, v1alpha1.ModePermissive)
	}
	return cmp.Or(mode, v1alpha1.ModeDefault)
}

func (o *object) hasSelector() bool {
	s := o.Spec.NamespaceSelector
	return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
}

// where says which namespaces the policy is for.
func (o *object) where() string {
	switch {
	case !o.isCluster():
		return o.Metadata.Namespace
	case o.hasSelector():
		return metav1.FormatLabelSelector(o.Spec.NamespaceSelector)
	}
	return "All namespaces"
}

func toneOf(action v1alpha1.Action) view.Tone {
	return map[v1alpha1.Action]view.Tone{v1alpha1.ActionAllow: view.Good, v1alpha1.ActionApprove: view.Warning, v1alpha1.ActionBlock: view.Bad}[action]
}

func outcomeOf(action v1alpha1.Action) string {
	return map[v1alpha1.Action]string{
		v1alpha1.ActionAllow: "It would run", v1alpha1.ActionApprove: "It would wait for a person", v1alpha1.ActionBlock: "It would be refused",
	}[action]
}
