package shell

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gatehouse.dev/gatehouse/internal/shell/program"
)

// runsCode holds the builtins that run text, or change what a name stands for.
var runsCode = strings.Fields("eval source . trap alias hash enable fc jobs compgen complete")

// Signature says what two commands must share for an approval of one to cover the other: the program
// and its subcommands, such as "git commit". It is empty for one that needs no rule, such as timeout
// or cd. A wrapper that needs a rule is followed by what it runs, as in "sudo rm".
//
// It reports false for a command that no approval of another can cover: a shell, an interpreter, one
// in doubt, or one whose arguments leave open what it runs.
func (c *Command) Signature() (signature string, ok bool) {
	words, ok := c.signatureWords()
	if ok && !c.Exempt && c.wrapped > 0 {
		// Otherwise, to approve sudo for one program would approve it for all that need no approval.
		w := newWalker(c.Source)
		w.invoke(c.Args[len(c.Args)-c.wrapped:], byProgram)
		inner := w.finish()
		ok = len(inner.Unknowns) == 0
		for i := 0; ok && i < len(inner.Commands); i++ {
			var more []string
			more, ok = inner.Commands[i].signatureWords()
			words = append(words, more...)
		}
	}
	if !ok {
		return "", false
	}
	for i, word := range words {
		// Quotes keep one word with a space apart from two words.
		if quoted := strconv.Quote(word); word == "" || len(quoted) != len(word)+2 || strings.ContainsFunc(word, unicode.IsSpace) {
			words[i] = quoted
		}
	}
	return strings.Join(words, " "), true
}

func (c *Command) signatureWords() (words []string, ok bool) {
	wrapper := wrappers[c.Name]
	switch {
	case c.Name == "", c.Doubt != "", (c.certain|c.possible)&program.Script != 0,
		shells[c.Name] != 0, slices.Contains(runsCode, c.Name):
		return nil, false
	case c.Exempt:
		return nil, true
	case wrapper != nil:
		startsShell := wrapper.traits&joins != 0 || wrapper.traits&needsRule != 0 && c.wrapped == 0
		return []string{c.Name}, !startsShell
	}
	words, ok = program.Subcommands(c.Name, c.Args)
	return append([]string{c.Name}, words...), ok
}
