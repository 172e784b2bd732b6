package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// redirectTarget is a file that the script writes, before its path is resolved against the possible directories.
type redirectTarget struct {
	file   program.Arg
	source string
	dirs   dirSet
	// dirMayChange is set if the file may be written again after the directory has changed.
	dirMayChange bool
	// free is set if the file may be in /tmp or be a file descriptor. Such a write needs no rule, and is not a
	// Write.
	free bool
}

func (w *walker) redirect(stmt *syntax.Stmt, r *syntax.Redirect) {
	w.part = w.between(r.Pos(), r.Word.End())
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
		w.set(w.variableName(program.Arg{Text: strings.Trim(r.N.Value, "{}")}), computed)
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		w.hereDocument(r)
		return
	}
	file := computed
	if words := w.fields(make([]program.Arg, 0, 1), r.Word); len(words) == 1 {
		file = words[0]
	}
	switch r.Op {
	case syntax.WordHdoc, syntax.DplIn:
	case syntax.RdrIn:
		w.reachesNetwork(file)
	case syntax.DplOut:
		if !file.Computed && isDescriptor(file.Text) {
			return
		}
		// Bash expands the name of a file a second time after >&.
		if file.Computed {
			w.evaluate(r.Word)
		} else if !isPlain(file.Text) || strings.ContainsAny(file.Text, `'"`) {
			w.unknown(readDifferently)
		}
		w.write(file)
	case syntax.RdrAll, syntax.AppAll:
		// In another sh, the & ends the command, and the following words are a new command.
		if stmt.Cmd != nil && stmt.Cmd.End().After(r.OpPos) {
			w.bashOnly()
		}
		w.write(file)
	default:
		w.write(file)
	}
}

func isDescriptor(s string) bool { return s == "-" || isNumber(strings.TrimSuffix(s, "-")) }

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func (w *walker) reachesNetwork(file program.Arg) bool {
	if !strings.HasPrefix(file.Text, "/dev/tcp/") && !strings.HasPrefix(file.Text, "/dev/udp/") {
		return false
	}
	w.found.Commands = append(w.found.Commands, Command{Source: w.part, certain: program.Network})
	return true
}

func (w *walker) write(file program.Arg) {
	if w.reachesNetwork(file) {
		return
	}
	if file.Computed || file.Text != "/dev/null" {
		w.targets = append(w.targets, redirectTarget{file: file, source: w.part, dirs: w.dirs})
	}
}

// maxName is the longest path that Linux takes. A longer one counts as ambiguous.
const maxName = 4096

func (w *walker) finishWrites() {
	var seen set
	for i, t := range w.targets {
		dirs := t.dirs
		switch {
		case path.IsAbs(t.file.Text) || t.file.Computed:
			dirs = startDir
		case t.dirMayChange || w.dirMayChange:
			dirs = dirs.union(w.visited).union(unknownDir)
		case len(dirs) == 0:
			// The code seems unreachable, but is still judged.
			dirs = w.visited
		}
		withinBudget := true
		if len(dirs) > 1 {
			withinBudget = w.spend(len(dirs)*len(t.source) + dirs.bytes())
		}
		if !withinBudget {
			w.part, dirs = t.source, unknownDir
			w.unknown("it writes after too many changes of directory that may fail; join them with &&")
		}
		device := false
		for _, dir := range dirs {
			if !device {
				device = w.noteDevice(t, dir)
			}
			name, free := locate(t.file, dir)
			w.targets[i].free = w.targets[i].free || free
			if free || seen[name] {
				continue
			}
			if len(seen) >= MaxWrites || len(name) > maxName {
				name = ""
			}
			if len(seen) == MaxWrites {
				w.part = t.source
				w.unknown(tooManyWrites)
			}
			if !seen[name] {
				seen.add(name)
				w.found.Writes = append(w.found.Writes, Write{name, t.source})
			}
		}
	}
}

func absolute(file, dir string) string {
	if path.IsAbs(file) {
		return file
	}
	return strings.TrimSuffix(dir, "/") + "/" + file
}

// locate returns the Write.Path of a file relative to dir, and whether writing that file needs no rule.
func locate(file program.Arg, dir string) (name string, free bool) {
	name = file.Text
	if file.Computed || name == "" || name[0] == '~' || !path.IsAbs(dir) {
		return "", false
	}
	full := absolute(name, dir)
	if !hasDotDot(name) && isFree(path.Clean(full)) {
		return "", true
	}
	if _, inside := workspace.Locate(full); !inside {
		return "", false
	}
	if below, inside := workspace.Locate(dir); inside && !path.IsAbs(name) {
		if below == "." {
			return name, false
		}
		return below + "/" + name, false
	}
	return full, false
}

func isFree(file string) bool {
	descriptor, found := strings.CutPrefix(file, "/dev/fd/")
	return found && isNumber(descriptor) || strings.HasPrefix(file, tmpDir+"/") ||
		file == "/dev/null" || file == "/dev/stdout" || file == "/dev/stderr"
}

// noteDevice records a write that may go to a device, and reports whether the target is certainly a disk.
func (w *walker) noteDevice(t redirectTarget, dir string) bool {
	full := absolute(t.file.Text, dir)
	if !strings.Contains(full, "/dev/") {
		return false
	}
	// The x keeps the last slash of a computed word's prefix.
	device, found := strings.CutPrefix(strings.TrimSuffix(path.Clean(full+"x"), "x"), "/dev/")
	switch {
	case !found:
	case program.IsDisk(device):
		w.found.Commands = append(w.found.Commands, Command{Source: t.source, certain: program.Disk})
		return true
	case t.file.Computed && !strings.Contains(device, "/"):
		w.found.Commands = append(w.found.Commands, Command{Source: t.source, possible: program.Disk | program.Network})
	}
	return false
}
