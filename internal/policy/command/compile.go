// Package command judges a shell command by the commands block of a policy.
//
// Compile turns the block into Rules. Rules.Judge takes the analysis from package shell, matches each simple command
// against the rules in order, and returns the strictest finding. A match is Yes, No or Maybe. An allow rule needs
// Yes. For a rule that asks or blocks, Maybe is enough.
package command

import (
	"cmp"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// Rules is a compiled commands block. It is safe for concurrent use.
type Rules struct {
	rules []rule
	// fallback applies to a command that no rule matches. unknown applies to a part that cannot be analysed.
	fallback, unknown Finding
	// overLimit applies to a part beyond a limit of the parser. It is the strictest action of any rule, as the part may
	// hold any command.
	overLimit Finding
}

const tooLarge = "This command is too large or too deeply nested to be checked against the policy. Split it up, or use write_file for long text."

// Compile compiles the commands block at path, and reports mistakes to c. It returns nil if spec is nil.
func Compile(c *strict.Checker, path *field.Path, spec *v1alpha1.Commands, cluster bool) *Rules {
	if spec == nil {
		return nil
	}
	r := &Rules{
		fallback: Finding{Field: "commands.default", Action: requiredAction(c, path.Child("default"), spec.Default)},
		unknown:  Finding{Field: "commands.unparseable", Action: v1alpha1.ActionApprove},
	}
	if cluster || spec.Unparseable != "" {
		r.unknown.Action = requiredAction(c, path.Child("unparseable"), spec.Unparseable)
	}
	if r.fallback.Action.StricterThan(r.unknown.Action) {
		r.unknown = r.fallback
	}
	mistakes := len(c.Errors)
	r.rules = strict.Each(c, path.Child("rules"), spec.Rules, func(at *field.Path, spec v1alpha1.CommandRule) rule {
		return compileRule(c, at, &spec)
	})
	r.overLimit = r.unknown
	for i := range r.rules {
		r.rules[i].field = fmt.Sprintf("commands.rules[%s]", cmp.Or(spec.Rules[i].Name, strconv.Itoa(i)))
		r.overLimit.keepStricter(Finding{Action: r.rules[i].action, Field: r.rules[i].field, Message: tooLarge})
	}
	if len(c.Errors) == mistakes {
		r.lint(c, path.Child("rules"))
	}
	return r
}

func requiredAction(c *strict.Checker, at *field.Path, action v1alpha1.Action) v1alpha1.Action {
	if action == "" {
		c.Required(at, "write allow, approve or block")
	}
	return strict.OneOf(c, at, action, v1alpha1.Actions())
}

func compileRule(c *strict.Checker, at *field.Path, spec *v1alpha1.CommandRule) rule {
	r := rule{action: requiredAction(c, at.Child("action"), spec.Action), message: spec.Message}
	r.compileEntries(c, at, spec)
	strict.Condition(c, at.Child("effectsAny"), spec.EffectsAny, func(at *field.Path, name v1alpha1.Effect) bool {
		effect, ok := program.EffectNamed(string(name))
		if !ok {
			c.Invalid(at, string(name), text.Suggest(string(name), program.EffectNames()))
		}
		r.effects |= effect
		return ok
	})
	r.readOnly = spec.ReadOnly != nil
	if r.readOnly && !*spec.ReadOnly {
		c.Problem(at.Child("readOnly"), "can only be true; remove it, or match what writes with effectsAny")
	}
	return r
}
