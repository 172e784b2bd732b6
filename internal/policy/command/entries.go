package command

import (
	"fmt"
	"path"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// compileEntries checks and compiles the lists of a rule that hold free text.
func (r *rule) compileEntries(c *strict.Checker, at *field.Path, spec *v1alpha1.CommandRule) {
	r.names = strict.Condition(c, at.Child("commands"), spec.Commands, func(at *field.Path, name string) pattern {
		if fix := nameProblem(name); fix != "" {
			c.Invalid(at, name, fix)
		}
		return newPattern(name)
	})
	r.subcommands = strict.Condition(c, at.Child("subcommands"), spec.Subcommands, func(at *field.Path, entry string) []string {
		words := strings.Fields(entry)
		if fix := subcommandProblem(words); fix != "" {
			c.Invalid(at, entry, fix)
		}
		return words
	})
	// People write "push *" for push with any operands, or with none.
	for _, words := range r.subcommands {
		if last := len(words) - 1; last > 0 && strings.Trim(words[last], "*") == "" {
			r.subcommands = append(r.subcommands, words[:last])
		}
	}
	r.flags = strict.Condition(c, at.Child("flagsAny"), spec.FlagsAny, func(at *field.Path, flag string) string {
		if fix := flagProblem(flag); fix != "" {
			c.Invalid(at, flag, fix)
		}
		return flag
	})
}

func nameProblem(name string) string {
	switch _, err := path.Match(newPattern(name).text, ""); {
	case name == "":
		return "is empty; write the name of a program"
	case strings.ContainsFunc(name, unicode.IsSpace):
		return "holds a space; give only the program's name here, and the rest in subcommands or flagsAny"
	case strings.Contains(name, "/") && !isWorkspacePath(name):
		return fmt.Sprintf("is no path in the workspace; give only the program's name, such as %q", text.Cut(path.Base(name), 100))
	case strings.HasSuffix(name, "/"):
		return fmt.Sprintf("is a directory; for the programs in it, write %q", text.Cut(name, 100)+"*")
	case err != nil && name != "[":
		return "is not a valid glob; close each [ with ], and put something after each backslash"
	case strings.Contains(name, "{"):
		return "holds braces, which a glob here does not expand; list each name"
	}
	return ""
}

func subcommandProblem(words []string) string {
	if len(words) == 0 {
		return "is empty; write a subcommand, such as push"
	}
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			return "holds a flag, but subcommands are operands; put the flag in flagsAny"
		}
	}
	return ""
}

func flagProblem(flag string) string {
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
