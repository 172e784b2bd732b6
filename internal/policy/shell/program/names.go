package program

import (
	"slices"
	"strings"
)

// sameProgram are groups of names under which one program is installed.
var sameProgram = []string{"make gmake", "node nodejs", "pytest py.test", "yarn yarnpkg", "bundle bundler", "fd fdfind"}

// similarPrograms are groups of different programs that take the same arguments for the same purpose.
var similarPrograms = []string{"mvn mvnw mvnd mvnDebug", "gradle gradlew", "apt apt-get aptitude", "yum dnf microdnf",
	"conda mamba micromamba", "bazel bazelisk", "sbt sbtn", "task go-task", "docker-compose podman-compose", "awk gawk mawk nawk", "nc ncat netcat"}

// versioned are the programs that are also installed with a version after their name: pip3, python3.12.
const versioned = "python pip pypy pytest ruby gem perl php lua"

// embedded lists the subcommands that do the work of another program. If isPart is set, a rule about the host also
// covers that program.
var embedded = []struct {
	host, subcommand, program string
	isPart                    bool
}{
	{"uv", "pip", "pip", false},
	{"docker", "compose", "docker-compose", true},
	{"podman", "compose", "podman-compose", true},
	{"npm", "exec", "npx", true},
	{"pnpm", "dlx", "pnpx", true},
	{"bun", "x", "bunx", true},
}

func cutVersion(name string) (base, number string) {
	if name == "" || isLetter(name[len(name)-1]) { // most names, and far cheaper than TrimRight
		return name, ""
	}
	base = strings.TrimRight(name, "0123456789.")
	if base != name && listed(versioned, strings.TrimSuffix(base, "-")) {
		return strings.TrimSuffix(base, "-"), name[len(base):]
	}
	return name, ""
}

// related holds the names in the lists above.
var related = func() map[string]bool {
	lists := slices.Concat(sameProgram, similarPrograms, []string{versioned})
	for _, e := range embedded {
		lists = append(lists, e.host, e.program)
	}
	names := map[string]bool{}
	for name := range strings.FieldsSeq(strings.Join(lists, " ")) {
		names[name] = true
	}
	return names
}()

// HasOtherNames reports whether As may know the program by another name.
func HasOtherNames(name string) bool {
	base, _ := cutVersion(name)
	return related[base]
}

// IsBuildWrapper reports whether a script of this name only starts a build tool.
func IsBuildWrapper(name string) bool { return name == "gradlew" || name == "mvnw" }

// As says whether a command is a use of the program named other, and returns the arguments as that program would get
// them. The answer is Yes only if other is another name of the very same program.
func As(other, name string, args []Arg) ([]Arg, Match) {
	otherBase, wanted := cutVersion(other)
	base, number := cutVersion(name)
	if base == otherBase {
		return args, isVersion(number, wanted)
	}
	both := func(group string) bool { return listed(group, base) && listed(group, otherBase) }
	switch {
	case slices.ContainsFunc(sameProgram, both):
		return args, Yes
	case slices.ContainsFunc(similarPrograms, both):
		return args, Maybe
	}
	for _, e := range embedded {
		switch {
		case e.isPart && e.program == base && e.host == other:
			return slices.Concat([]Arg{{Text: e.subcommand}}, args), Maybe
		case e.host == name && e.program == otherBase && Requests(name, args)[0].Is([]string{e.subcommand}) != No:
			if i := slices.IndexFunc(args, func(a Arg) bool { return a.is(e.subcommand) }); i >= 0 {
				return args[i+1:], Maybe
			}
			return args, Maybe
		}
	}
	return asPackageProgram(other, name, args)
}

// asPackageProgram reads `yarn prisma migrate` and `yarn run prisma migrate` as a use of prisma. The answer is never
// Yes, because a script of that name takes precedence.
func asPackageProgram(other, name string, args []Arg) ([]Arg, Match) {
	i := slices.IndexFunc(args, func(a Arg) bool { return a.is(other) })
	if s := spellings[name]; i < 0 || s == nil || !s.isScript(other) || !Requests(name, args)[0].Includes([]string{other}) {
		return nil, No
	}
	return args[i+1:], Maybe
}

// isVersion says whether the program with the version suffix number is the program with the suffix wanted. Either
// may be empty. A name without a version does not cover Python 2, which is a different program.
func isVersion(number, wanted string) Match {
	extends := func(long, short string) bool { return short == "" || strings.HasPrefix(long+".", short+".") }
	switch {
	case wanted == "" && extends(number, "2"):
		return Maybe
	case extends(number, wanted):
		return Yes
	case extends(wanted, number) && (number != "" || !extends(wanted, "2")):
		return Maybe
	}
	return No
}
