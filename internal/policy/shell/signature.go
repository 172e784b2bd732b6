package shell

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// runsCode lists the builtins that run text, or change what a name resolves to.
var runsCode = strings.Fields("eval source . trap alias hash enable fc jobs compgen complete")

// Signature returns what two commands must share for the approval of one to cover the other: the program and its
// subcommands, such as "git commit". It is empty for an exempt command, such as timeout or cd. A wrapper that needs
// a rule is followed by what it runs, as in "sudo rm". A file in the workspace is named by its path, as in
// "./gradlew test" and "bash ./scripts/test.sh".
//
// ok is false if no other command's approval can cover this command, because it is in doubt, or because its
// arguments can make it run anything, as with python -c.
func (c *Command) Signature() (signature string, ok bool) {
	words, ok := c.signatureWords()
	if ok && !c.Exempt && c.wrapped > 0 {
		// Without the wrapped command, approving sudo for one program would approve it for every allowed program.
		w := newWalker(c.Source)
		w.invoke(c.Args[len(c.Args)-c.wrapped:], byProgram)
		inner := w.finish()
		ok = len(inner.Unknowns) == 0
		for i := 0; ok && i < len(inner.Commands); i++ {
			var more []string
			command := &inner.Commands[i]
			more, ok = command.signatureWords()
			// This second analysis starts at the top of the workspace, so it cannot tell which file a path means.
			ok = ok && !command.ByPath() && command.Target() == nil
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
	if t := c.Target(); t != nil {
		words, ok = t.signatureWords()
		if t.Module {
			// Modules such as timeit run the code in their arguments.
			return append([]string{c.Name, "-m"}, words...), ok && program.IsPythonTool(t.Name)
		}
		return append([]string{c.Name}, words...), ok
	}
	wrapper := wrappers[c.Name]
	switch {
	case c.Name == "", shells[c.Name] != 0, slices.Contains(runsCode, c.Name):
		return nil, false
	case c.ByPath():
		at := c.Location()
		if !at.Certain || len(at.Paths) > 1 || wrapper != nil {
			return nil, false
		}
		words, ok = program.Subcommands(c.Name, c.Args)
		return append([]string{"./" + at.Paths[0]}, words...), ok
	case c.Doubt != "", !c.Module && (c.certain|c.possible)&program.Script != 0:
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
