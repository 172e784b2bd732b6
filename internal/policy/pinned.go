package policy

import (
	"reflect"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// A pin enforces the verdict that a stored policy's test expects, where the rules now give a laxer verdict. An
// upgrade that loosens a verdict therefore neither pauses the policy's runs nor overrules its author.
type pin struct {
	// rule is what verdicts cite, such as tests[2].
	rule   string
	action v1alpha1.Action
	call   Call
	// commands are the simple commands in a test of run_command.
	commands []shell.Command
	// publication is set for a test of tool.Publish.
	publication *Publication
}

// pin returns the pin for a failed test, or nil if the verdict that the test got is stricter than it expects.
func (t test) pin(got v1alpha1.Action) *pin {
	action := t.expect
	if t.unattended && action == block {
		action = approve // An unattended run blocks what needs approval, so approve is enough to pass this test.
	}
	if !action.StricterThan(got) {
		return nil
	}
	pinned := &pin{rule: strings.TrimPrefix(t.path.String(), "spec."), action: action, call: t.call, publication: t.publication}
	if source, isText := t.call.Args[tool.CommandArg].(string); isText && t.call.Tool == tool.RunCommand {
		pinned.commands = shell.Analyze(source).Commands
	}
	return pinned
}

// pinnedVerdict returns the strictest verdict of the pins that cover a call, or the zero Verdict.
func (p *Policy) pinnedVerdict(c *call, paths pathView) (v Verdict) {
	for _, pin := range p.pins {
		if p.isPinned(c, paths, pin) {
			v = stricter(v, p.verdict(pin.action, pin.rule))
		}
	}
	return v
}

// isPinned reports whether a call does at least everything that the pinned test's call does.
func (p *Policy) isPinned(c *call, paths pathView, pin *pin) bool {
	tested := &call{args: pin.call.Args}
	switch {
	case c.tool.Name != pin.call.Tool || !includes(c.deps, pin.call.Deps):
		return false
	case len(pin.commands) > 0:
		return !slices.ContainsFunc(pin.commands, func(command shell.Command) bool { return !runs(p.scriptOf(c), command) })
	case c.tool.OnPath && tested.lexicalPath(tool.PathArg) != ambiguous:
		return c.path(paths, tool.PathArg) == tested.lexicalPath(tool.PathArg)
	}
	return includes(c.args, pin.call.Args)
}

// holdsFor reports whether a publication changes at least the paths of the pinned test's.
func (p *pin) holdsFor(publication Publication) bool {
	if p.publication == nil || p.publication.Repository != "" && p.publication.Repository != publication.Repository {
		return false
	}
	return !slices.ContainsFunc(p.publication.Changes, func(tested TreeChange) bool {
		return !slices.ContainsFunc(publication.Changes, func(c TreeChange) bool { return c.Path == tested.Path })
	})
}

// runs reports whether a script runs a command, perhaps with further arguments.
func runs(script *shell.Script, command shell.Command) bool {
	return slices.ContainsFunc(script.Commands, func(other shell.Command) bool {
		lacks := func(wanted program.Arg) bool {
			return !slices.ContainsFunc(other.Args, func(given program.Arg) bool { return given.Text == wanted.Text })
		}
		return other.Name == command.Name && !slices.ContainsFunc(command.Args, lacks)
	})
}

func includes(whole, part map[string]any) bool {
	for key, value := range part {
		if !reflect.DeepEqual(whole[key], value) {
			return false
		}
	}
	return true
}
