package policy

import (
	"errors"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Files answers what a verdict needs to know about the workspace. The caller of the gate does the I/O.
type Files interface {
	// Resolve follows a path, as a Resolver does. With anyForm, it also finds a name in another Unicode form.
	Resolve(path string, anyForm bool) (rel string, inside bool, err error)
	// ConfiguresGit reports whether a file outside .git decides what git executes.
	ConfiguresGit(path string) (bool, error)
	// Links returns the symbolic links among these directories and the matches of these globs.
	Links(dirs []string, globs workspace.Globs) ([]workspace.Link, error)
}

// InvalidArgumentsError says that a call does not fit its tool's schema, and so was not judged.
type InvalidArgumentsError struct{ error }

// Decide validates a call's arguments, fills in their defaults, and judges the call. It returns the arguments
// that the tool must be given. Everything that runs or approves a call goes through here.
//
// If files is nil, the workspace is taken to have no links. An error is an InvalidArgumentsError or one from files.
func (g *Gate) Decide(call Call, files Files) (tool.Args, Verdict, error) {
	if t, exists := g.Tool(call.Tool); exists {
		args, err := t.Prepare(call.Args)
		if err != nil {
			return nil, Verdict{}, InvalidArgumentsError{err}
		}
		call.Args = args
	}
	verdict, err := g.JudgeIn(call, files)
	return call.Args, verdict, err
}

// JudgeIn judges a call with its paths followed in a workspace, and notes what each candidate policy would say.
// Unlike Decide, it accepts arguments that are invalid.
func (g *Gate) JudgeIn(call Call, files Files) (Verdict, error) {
	verdict, err := g.judgeWithFiles(call, files)
	if err != nil {
		return Verdict{}, err
	}
	for _, candidate := range g.Candidates() {
		// A candidate must not stop a call, even by failing to judge it.
		if would, err := candidate.judgeWithFiles(call, files); err == nil {
			verdict.NoteCandidate(candidate, would)
		}
	}
	return verdict, nil
}

func (g *Gate) judgeWithFiles(call Call, files Files) (Verdict, error) {
	if files == nil {
		return g.JudgeForRun(call), nil
	}
	t, _ := g.Tool(call.Tool)
	var filesErr error
	call.Resolve = func(path string) (string, bool, error) {
		// A file tool opens the path that was judged. A process opens the path that was typed.
		rel, inside, err := files.Resolve(path, t.OnPath)
		filesErr = errors.Join(filesErr, err)
		return rel, inside, err
	}
	configuresGit := map[string]bool{}
	call.ConfiguresGit = func(path string) bool {
		if _, known := configuresGit[path]; !known {
			configures, err := files.ConfiguresGit(path)
			configuresGit[path], filesErr = configures, errors.Join(filesErr, err)
		}
		return configuresGit[path]
	}
	if t.OnPath || t.Name == tool.RunCommand {
		links := func(dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
			if !t.OnPath {
				globs = nil // The globs hide files from readers, and a command's redirect only writes.
			}
			return files.Links(dirs, globs)
		}
		var err error
		if call.Links, err = links(g.Protected()); err != nil {
			return Verdict{}, err
		}
		call.AuditLinks, _ = links(g.ProtectedInAudit()) // A guardrail in Audit must not stop a call.
	}
	verdict := g.JudgeForRun(call)
	return verdict, filesErr
}
