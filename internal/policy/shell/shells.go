package shell

import (
	"path"
	"slices"
	"strings"
)

// dialect is how closely a shell's syntax follows that of bash.
type dialect int

const (
	likeBash dialect = iota + 1
	// likeSh lacks some of bash's syntax.
	likeSh
	// foreign has syntax of its own, so the shell itself needs a rule, besides the commands that are found in its
	// script.
	foreign
)

var shells = map[string]dialect{
	"bash": likeBash, "rbash": likeBash,
	"sh": likeSh, "dash": likeSh, "ash": likeSh,
	"zsh": foreign, "ksh": foreign, "mksh": foreign, "yash": foreign, "fish": foreign, "csh": foreign, "tcsh": foreign,
}

const readsInput = "a shell runs whatever it reads from its input"

// shell analyses the arguments of a shell. A shell that runs a file is judged like any other program.
func (w *walker) shell(c *Command, d dialect) {
	args, letters, startup := c.Args, "", false
	for len(args) > 0 && !args[0].Computed && (strings.HasPrefix(args[0].Text, "-") || strings.HasPrefix(args[0].Text, "+")) {
		option := args[0].Text
		w.shellOption(args[0])
		args = args[1:]
		if option == "--" || option == "-" {
			break
		}
		values := 0
		switch {
		case option == "--version" || option == "--help":
			return
		case option == "--rcfile" || option == "--init-file":
			startup, values = true, 1
		case !strings.HasPrefix(option, "--"):
			letters = addLetters(letters, option, "cis")
			values = strings.Count(option, "o") + strings.Count(option, "O")
		}
		for ; values > 0 && len(args) > 0; values, args = values-1, args[1:] {
			w.shellOption(args[0])
		}
	}
	switch {
	case strings.Contains(letters, "c") && len(args) > 0:
		c.wrapped = len(args)
		// An interactive shell runs its startup files and expands aliases.
		if d != foreign && !startup && !strings.Contains(letters, "i") {
			c.exempt()
		}
		outer := w.scope
		w.substituted = false
		w.runString(args[0], d != likeBash)
		w.scope = outer
		if strings.Contains(letters, "s") {
			w.unknown(readsInput)
		}
	case len(args) == 0 || strings.Contains(letters, "s") || isStream(args[0].Text):
		c.exempt()
		w.unknown(readsInput)
	case mayBeOption(args[0]) && !args[0].Glob && (args[0].Splits || len(args) > 1):
		w.unknown("an argument of the shell is computed, and may be -c")
	}
}

// addLetters adds to seen those of the wanted letters that option holds.
func addLetters(seen, option, wanted string) string {
	for _, letter := range wanted {
		if strings.ContainsRune(option, letter) && !strings.ContainsRune(seen, letter) {
			seen += string(letter)
		}
	}
	return seen
}

// isStream reports whether a file is standard input, a pipe or the like.
func isStream(file string) bool {
	file = path.Clean("/" + file)
	return slices.ContainsFunc([]string{"/dev/std", "/dev/fd/", "/proc/"}, func(prefix string) bool {
		return strings.HasPrefix(file, prefix)
	})
}
