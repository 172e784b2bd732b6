package program

import (
	"slices"
	"strings"
)

// programmable are the programs that are no interpreters by name, but whose arguments are a program or name one.
const programmable = "awk gawk mawk nawk sed gsed find fd fdfind"

// IsOneJob reports whether a program's name and the result of Subcommands select one job. They do not if further operands
// would still choose what runs, as after `npm run` or a bare `make`.
func IsOneJob(name string, subcommands []string) bool {
	r := lookup(name)
	switch {
	case listed(programmable, name):
		return false
	case listed(unlistedSubcommands, name):
		return len(subcommands) > 1
	case r == unknownProgram, takesGoals(name):
		return len(subcommands) > 0
	}
	for _, word := range subcommands {
		if r = r.subByName[word]; r == nil {
			break
		}
	}
	if len(subcommands) > 0 && listed(nestedSubcommands, subcommands[len(subcommands)-1]) {
		return false
	}
	return r == nil || r.subs == nil
}

// remoteWords mark a program or a task that, by convention, acts on a service or another machine. The tables give
// `mvn deploy` and `npm run release` only the script effect.
var remoteWords = strings.Fields("deploy publish release push upload download install remote sync apply destroy provision " +
	"migrate rollback login ansible systemctl django-admin")

// MayActRemotely reports whether a job may act outside the machine although the tables give it no network effect. Any
// unknown program may.
func MayActRemotely(name string, subcommands []string) bool {
	job := strings.ToLower(name + " " + strings.Join(subcommands, " "))
	return lookup(name) == unknownProgram || slices.ContainsFunc(remoteWords, func(word string) bool { return strings.Contains(job, word) })
}

// TakesGoals reports whether each operand of the program is a task of its own, as in `make clean test`.
func TakesGoals(name string) bool { return takesGoals(name) }

// OtherCodeOptions returns the options that make a program run other code than the project's, and have no effect that says so.
func OtherCodeOptions(name string) []string {
	for names, options := range otherCodeOptions {
		if listed(names, name) {
			return strings.Fields(options)
		}
	}
	return nil
}
