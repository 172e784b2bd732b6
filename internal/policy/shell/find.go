package shell

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

var (
	findRunners = []string{"-exec", "-ok", "-execdir", "-okdir"}
	// findValued holds the primaries whose value could be mistaken for another primary.
	findValued = strings.Fields("-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -printf " +
		"-fprint -fprint0 -fprintf -fls -newer -anewer -cnewer -samefile -user -group -fstype -context -files0-from -D")
)

const computedClause = "a computed word may begin or end an -exec of find"

// find analyses the commands that find runs.
func (w *walker) find(args []program.Arg) {
	open := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg.Computed:
			open = open || !arg.Glob && !arg.NoOption
		case open && (arg.Text == ";" || arg.Text == "+"):
			w.unknown(computedClause)
		case slices.Contains(findRunners, arg.Text):
			i += w.findClause(args[i+1:], strings.HasSuffix(arg.Text, "dir"))
		case arg.Text == "-fprintf":
			i += 2
		case slices.Contains(findValued, arg.Text) || strings.HasPrefix(arg.Text, "-newer"):
			i++
		}
	}
}

// findClause analyses the command after -exec, and returns how many arguments the clause has.
func (w *walker) findClause(args []program.Arg, elsewhere bool) int {
	var command []program.Arg
	open := false
	for i, arg := range args {
		if arg == (program.Arg{Text: ";"}) {
			break
		}
		if arg == (program.Arg{Text: "+"}) && i > 0 && args[i-1] == (program.Arg{Text: "{}"}) {
			command[i-1].Splits = true
			break
		}
		if open && (slices.Contains(findRunners, arg.Text) || arg.Text == "-delete") {
			w.unknown(computedClause)
		}
		open = open || arg.Computed && !arg.Glob
		command = append(command, withPlaceholder(arg, "{}", true))
	}
	if len(command) > 0 {
		outer := w.scope
		if elsewhere {
			w.dirs = w.enter(computed)
		}
		w.run(command, byProgram)
		w.scope = outer
	}
	return len(command) + 1
}

// withPlaceholder marks an argument as computed from its placeholder on, because xargs or find substitutes text there.
func withPlaceholder(arg program.Arg, marker string, fileName bool) program.Arg {
	before, _, found := strings.Cut(arg.Text, marker)
	if !found {
		// The marker may be in the computed part.
		arg.Glob, arg.NoOption, arg.Digits = arg.Glob && fileName, false, false
		return arg
	}
	return program.Arg{Text: before, Computed: true, Splits: arg.Splits, Glob: fileName && (arg.Glob || !arg.Computed)}
}
