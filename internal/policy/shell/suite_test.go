package shell_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

// spell writes a command as its words, with … where a word stops being known.
func spell(c shell.Command) string {
	words := []string{c.Name}
	for _, arg := range c.Args {
		if arg.Computed {
			arg.Text += "…"
		}
		words = append(words, arg.Text)
	}
	return strings.Join(words, " ")
}

// needingRules spells the commands that are not exempt.
func needingRules(script *shell.Script) []string {
	var found []string
	for _, c := range script.Commands {
		if !c.Exempt {
			found = append(found, spell(c))
		}
	}
	return found
}

func lastNamed(script *shell.Script, name string) shell.Command {
	GinkgoHelper()
	for _, c := range slices.Backward(script.Commands) {
		if c.Name == name {
			return c
		}
	}
	Fail("found no " + name)
	return shell.Command{}
}

// each makes an entry of each command. A ⏎ stands for a newline, and a ´ for a backquote.
func each(commands ...string) []TableEntry {
	entries := make([]TableEntry, len(commands))
	for i, command := range commands {
		entries[i] = Entry(command, strings.NewReplacer("⏎", "\n", "´", "`").Replace(command))
	}
	return entries
}
