package program

import (
	"slices"
	"strings"
)

// knownQueries is what all the rows of queries say about one program.
type knownQueries struct {
	forms     [][]string
	variables []string
}

var queriesByName = func() map[string]*knownQueries {
	byName := map[string]*knownQueries{}
	for _, q := range queries {
		for name := range strings.FieldsSeq(q.names) {
			if byName[name] == nil {
				byName[name] = &knownQueries{}
			}
			known := byName[name]
			known.variables = append(known.variables, strings.Fields(q.variables)...)
			for form := range strings.SplitSeq(q.forms, ",") {
				known.forms = append(known.forms, strings.Fields(form))
			}
		}
	}
	return byName
}()

// queriesOf finds a program, also under a name with a version: gcc-12.
func queriesOf(name string) *knownQueries {
	if known := queriesByName[name]; known != nil {
		return known
	}
	return queriesByName[strings.TrimRight(name, "0123456789.-")+"*"]
}

// QueryVariables returns the variables that can make a program's read-only queries run other code. A name may end
// with *.
func QueryVariables(name string) []string {
	if known := queriesOf(name); known != nil {
		return known.variables
	}
	return nil
}

// CodeBehindQuery returns the workspace file that can make a request for a version or for help run code. It returns
// "" for any other command.
func CodeBehindQuery(name string, args []Arg) string {
	for _, p := range runWorkspaceCode {
		if listed(p.names, name) && hasForm(args, []string{p.versionFlags + "|--version|-h|--help"}) {
			return p.file
		}
	}
	return ""
}

func isQuery(name string, args []Arg) bool {
	known := queriesOf(name)
	return known != nil && slices.ContainsFunc(known.forms, func(form []string) bool { return hasForm(args, form) })
}

func hasForm(args []Arg, form []string) bool {
	for i, word := range form {
		if choices, repeats := strings.CutSuffix(word, "..."); repeats {
			return !slices.ContainsFunc(args[i:], func(a Arg) bool { return !isChoice(a, choices) })
		}
		if i == len(args) || !isChoice(args[i], word) {
			return false
		}
	}
	return len(args) == len(form)
}

func isChoice(a Arg, choices string) bool {
	for choice := range strings.SplitSeq(choices, "|") {
		if a.is(choice) || choice == "NAME" && !a.Computed && !strings.HasPrefix(a.Text, "-") {
			return true
		}
	}
	return false
}
