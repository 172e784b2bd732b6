package shell

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// Job returns the subcommands that, with the command's Name, stand for one job, so that a rule can allow that job and
// little else. ok is false for a shell, an interpreter, a program that runs other programs, a file in the workspace,
// and a command whose words do not say what it does.
func (c *Command) Job() (subcommands []string, ok bool) {
	if _, nameable := c.Signature(); !nameable || c.Exempt || c.Indirect || c.ByPath() || c.Target() != nil {
		return nil, false
	}
	if wrappers[c.Name] != nil || builtins[c.Name] != nil || interpreterNamed(c.Name) != nil {
		return nil, false
	}
	subcommands, ok = program.Subcommands(c.Name, c.Args)
	// A rule for `git bisect` would also cover `git bisect run`.
	coversRunner := slices.ContainsFunc(runners[c.Name], func(r runner) bool {
		words := strings.Fields(r.subcommand)
		shared := min(len(words), len(subcommands))
		return slices.Equal(words[:shared], subcommands[:shared])
	})
	return subcommands, ok && !coversRunner && program.IsOneJob(c.Name, subcommands)
}
