// Package command judges the simple commands of a script by the commands block of a policy.
package command

import (
	"fmt"
	"path"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/shell/program"
	"gatehouse.dev/gatehouse/internal/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// Rules is a compiled commands block. It is safe for concurrent use.
type Rules struct {
	rules []rule
	// fallback is for a command that no rule matches, and unknown for what cannot be known.
	fallback, unknown Finding
	// unread is for what lies past a limit of the parser: the strictest that any command can get.
	unread Finding
}

const tooLarge = "This command is too large or too deeply nested to be checked against the policy. Split it up, or use write_file for long text."

const actions = "write allow, approve or block"

// Compile checks a commands block, which lies at path. It returns nil if there is none.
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
	r.unread = r.unknown
	for i := range r.rules {
		r.rules[i].field = fmt.Sprintf("commands.rules[%d]", i)
		r.unread.tighten(Finding{Action: r.rules[i].action, Field: r.rules[i].field, Message: tooLarge})
	}
	if len(c.Errors) == mistakes {
		r.lint(c, path.Child("rules"))
	}
	return r
}

func requiredAction(c *strict.Checker, at *field.Path, action v1alpha1.Action) v1alpha1.Action {
	if action == "" {
		c.Required(at, actions)
	}
	return strict.OneOf(c, at, action, v1alpha1.Actions())
}

func compileRule(c *strict.Checker, at *field.Path, spec *v1alpha1.CommandRule) rule {
	r := rule{action: requiredAction(c, at.Child("action"), spec.Action), message: spec.Message}
	r.names = strict.Condition(c, at.Child("commands"), spec.Commands, func(at *field.Path, name string) pattern {
		if fix := nameFault(name); fix != "" {
			c.Invalid(at, name, fix)
		}
		return newPattern(name)
	})
	r.subcommands = strict.Condition(c, at.Child("subcommands"), spec.Subcommands, func(at *field.Path, entry string) []string {
		words := strings.Fields(entry)
		if fix := subcommandFault(words); fix != "" {
			c.Invalid(at, entry, fix)
		}
		return words
	})
	r.flags = strict.Condition(c, at.Child("flagsAny"), spec.FlagsAny, func(at *field.Path, flag string) string {
		if fix := flagFault(flag); fix != "" {
			c.Invalid(at, flag, fix)
		}
		return flag
	})
	strict.Condition(c, at.Child("effectsAny"), spec.EffectsAny, func(at *field.Path, name v1alpha1.Effect) bool {
		effect, ok := program.EffectNamed(string(name))
		if !ok {
			c.Invalid(at, string(name), text.Suggest(string(name), program.EffectNames()))
		}
		r.effects |= effect
		return ok
	})
	if r.readOnly = spec.ReadOnly != nil; r.readOnly && !*spec.ReadOnly {
		c.Problem(at.Child("readOnly"), "can only be true; remove it, or match what writes with effectsAny")
	}
	return r
}

func nameFault(name string) string {
	switch _, err := path.Match(newPattern(name).text, ""); {
	case name == "":
		return "is empty; write the name of a program"
	case strings.ContainsFunc(name, unicode.IsSpace):
		return "holds a space; give only the program's name here, and the rest in subcommands or flagsAny"
	case strings.Contains(name, "/"):
		return fmt.Sprintf("holds a slash; give only the program's name, such as %q", text.Cut(path.Base(name), 100))
	case err != nil && name != "[":
		return "is not a valid glob; close each [ with ], and put something after each backslash"
	case strings.Contains(name, "{"):
		return "holds braces, which a glob here does not expand; list each name"
	}
	return ""
}

func subcommandFault(words []string) string {
	if len(words) == 0 {
		return "is empty; write a subcommand, such as push"
	}
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			return "holds a flag, but subcommands are operands; put the flag in flagsAny"
		}
		if strings.Contains(word, "*") {
			return "holds *, but subcommands are not globs; an entry already matches whatever follows it"
		}
	}
	return ""
}

func flagFault(flag string) string {
	switch {
	case strings.Trim(flag, "-") == "":
		return "names no flag; write one such as -f or --force"
	case strings.ContainsFunc(flag, unicode.IsSpace):
		return "holds a space; list each flag by itself, without its value"
	case flag[0] != '-' && len(flag) == 1:
		return fmt.Sprintf("does not start with a dash; did you mean %q?", "-"+flag)
	case flag[0] != '-':
		return fmt.Sprintf("does not start with a dash; did you mean %q?", "--"+text.Cut(flag, 100))
	case strings.Contains(flag, "*"):
		return "holds *, but flags are not globs; list each flag"
	}
	return ""
}
