package loop

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// edit is a part of a command that plainly changes files.
type edit struct {
	// source is the edit's text. target is the path that the edit changes, or empty if the text does not show the path.
	source, target string
}

// editsIn returns the edits of a command. Running a program is not an edit, even if the output is redirected to a file.
func editsIn(command string) (edits []edit) {
	script := shell.Analyze(command)
	savesText := writesOwnText(script)
	for _, c := range script.Commands {
		if !changesFiles(c) || c.Name == "tee" && !savesText {
			continue
		}
		found := edit{source: c.Source}
		// The last argument of git apply or patch is the patch, and not what it changes.
		if args := c.OwnArgs(); len(args) > 0 && !args[len(args)-1].Computed && c.Name != "git" && c.Name != "patch" {
			found.target = strings.TrimPrefix(path.Clean(args[len(args)-1].Text), workspace.Root+"/")
		}
		edits = append(edits, found)
	}
	for _, write := range script.Writes {
		if savesText && write.Path != "" {
			edits = append(edits, edit{write.Source, strings.TrimPrefix(path.Clean(write.Path), workspace.Root+"/")})
		}
	}
	return edits
}

// changesFiles reports whether a command certainly overwrites or removes files. It is false for a download,
// and for rm -r, which mostly removes build output.
func changesFiles(c shell.Command) bool {
	effects := c.Use().Certain
	if c.Name == "" || effects&program.Network != 0 {
		return false
	}
	recursive := slices.ContainsFunc(c.Args, func(arg program.Arg) bool {
		return arg.Text == "--recursive" || strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--") && strings.ContainsAny(arg.Text, "rR")
	})
	return effects&program.Overwrite != 0 || effects&program.Delete != 0 && (c.Name == "git" || c.Name == "rm" && !recursive)
}

// writesOwnText reports whether what a script redirects is text that the model composed, rather than a program's log.
func writesOwnText(script *shell.Script) bool {
	hereDocument := func(c shell.Command) bool { return c.Name == "cat" && len(c.Args) == 0 }
	runsProgram := func(c shell.Command) bool {
		return c.Name != "" && c.Name != "tee" && c.Name != "mkdir" && !c.Exempt && !c.Use().ReadOnly
	}
	return slices.ContainsFunc(script.Commands, hereDocument) || !slices.ContainsFunc(script.Commands, runsProgram)
}

// madeBy reports whether one of the changed paths is the edit's target, or lies below it.
func (e edit) madeBy(changed []string) bool {
	return e.target != "" && e.target != "." && slices.ContainsFunc(changed, func(name string) bool { return workspace.Within(name, e.target) })
}
