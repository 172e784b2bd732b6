package suggest

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// The blocks of a policy that have rules.
const (
	gatingBlock   = "gating"
	commandsBlock = "commands"
)

// maxExact is the length of the longest arguments that a rule may spell out.
const maxExact = 500

// The reasons for which approved calls get no rule.
const (
	whyRunsCode  = "it is a shell, an interpreter or a program that runs others, or its words do not name one job"
	whyRisky     = "a rule for it would let it delete, overwrite or reach whatever its arguments name"
	whyRemote    = "it may reach the network or act on something remote, and a command rule would allow it with any other arguments"
	whyComputed  = "it may reach the network or overwrite files, and its arguments are only known when it runs"
	whyNoRule    = "no rule of the ToolPolicy can answer the question of "
	whyTooWide   = "no narrow rule describes it"
	whyRefused   = "a person rejected or edited such a call"
	whyUnclear   = "a journal or an Approval was cut, and may have lost the arguments of such a call that a person refused"
	whyBlocked   = "the rule would also allow a call that was blocked"
	whyShadows   = "the rule would hide a later rule that asks or blocks"
	whyStillAsks = "the policy would still ask, for another reason"
)

// candidate is a rule that might be proposed.
type candidate struct {
	// subject says in a few words what the rule allows. It identifies the rule.
	subject string
	tool    string
	// whyNot is set if there can be no rule for the subject.
	whyNot string

	// One of gating and commands is set. The last of commands allows, and those before it keep asking.
	gating   *v1alpha1.GatingRule
	commands []v1alpha1.CommandRule
	// isDirectory marks a rule for a directory, which needs approvals for several files.
	isDirectory bool
	// allowed are arguments that the rule allows. nearMisses are similar arguments that it must not allow.
	allowed    tool.Args
	nearMisses []tool.Args
}

// candidatesFor returns the rules that might allow a call about which a block asks, the widest first.
func candidatesFor(call policy.Call, t tool.Tool, asks policy.Verdict, block string) []candidate {
	switch {
	case t.Name == tool.RunCommand && block == commandsBlock:
		return []candidate{forProgram(call, asks.Part)}
	case t.Name == tool.RunCommand:
		return []candidate{forCommand(call)}
	case t.OnPath:
		return forPath(t.Name, asks.Path)
	}
	return []candidate{forArguments(t, call.Args)}
}

// plainWord matches a word that means only itself, both in a rule and in a shell.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.+:@/-]*$`)

// jobOf returns the subcommands of a command for which a rule may be proposed, or says why none may be.
func jobOf(c *shell.Command) (subcommands []string, whyNot string) {
	subcommands, ok := c.Job()
	if !ok || !plainWord.MatchString(c.Name) || slices.ContainsFunc(subcommands, func(word string) bool { return !plainWord.MatchString(word) }) {
		return nil, whyRunsCode
	}
	tolerated := program.Script // Job has left only the programs that always run the project's own code, as test runners do.
	if len(subcommands) > 0 {
		tolerated |= program.Network | program.Overwrite
	}
	if c.Use().Possible&^tolerated != 0 {
		return nil, whyRisky
	}
	return subcommands, ""
}

// whyOnlyExact says why the approval of a command does not speak for its job with other arguments, or returns "".
func whyOnlyExact(c *shell.Command, subcommands []string) string {
	switch effects := c.Use().Possible; {
	case effects&program.Network != 0, program.MayActRemotely(c.Name, subcommands):
		return whyRemote
	case effects&program.Overwrite != 0:
		return whyRisky
	}
	return ""
}

// forProgram returns a command rule for the part of a command that is asked about.
func forProgram(call policy.Call, part string) candidate {
	source, _ := call.Args[tool.CommandArg].(string)
	script := shell.Analyze(source)
	i := slices.IndexFunc(script.Commands, func(c shell.Command) bool { return !c.Exempt && citesPart(part, c.Source) })
	if i < 0 {
		return candidate{subject: part, whyNot: whyRunsCode}
	}
	command := &script.Commands[i]
	subcommands, whyNot := jobOf(command)
	// A command rule cannot name arguments, and a gating rule cannot answer a command rule's question.
	if whyNot = cmp.Or(whyNot, whyOnlyExact(command, subcommands)); whyNot != "" {
		signature, _ := command.Signature()
		return candidate{subject: cmp.Or(signature, command.Name, part), whyNot: whyNot}
	}

	job := strings.Join(append([]string{command.Name}, subcommands...), " ")
	allow := v1alpha1.CommandRule{Commands: []string{command.Name}, Action: v1alpha1.ActionAllow}
	c := candidate{subject: job, tool: tool.RunCommand, allowed: tool.Args{tool.CommandArg: job}}
	if len(subcommands) > 0 {
		allow.Subcommands = subcommands
		if !program.TakesGoals(command.Name) {
			allow.Subcommands = []string{strings.Join(subcommands, " ")}
		}
		c.nearMisses = []tool.Args{{tool.CommandArg: job + "-other"}}
	}
	// Other arguments can give the same job effects that nobody has approved, as --hard does to git reset.
	ask := allow
	ask.Action = v1alpha1.ActionApprove
	byEffect, byFlag, seen := ask, ask, command.Use().Possible
	for _, name := range program.EffectNames() {
		if effect, _ := program.EffectNamed(name); seen&effect == 0 {
			byEffect.EffectsAny = append(byEffect.EffectsAny, v1alpha1.Effect(name))
		}
	}
	c.commands = []v1alpha1.CommandRule{byEffect}
	byFlag.FlagsAny = program.OtherCodeOptions(command.Name)
	if byFlag.FlagsAny != nil {
		c.commands = append(c.commands, byFlag)
	}
	c.commands = append(c.commands, allow)
	return c
}

// citesPart reports whether a verdict's Part, which may be cut short, is the given source.
func citesPart(part, source string) bool {
	start, _, isCut := strings.Cut(part, "[cut: ")
	return part == source || isCut && strings.HasPrefix(source, start)
}

// forCommand returns a gating rule for exactly one command, for a policy that has no command rules.
func forCommand(call policy.Call) candidate {
	source, _ := call.Args[tool.CommandArg].(string)
	c := candidate{subject: source, tool: tool.RunCommand}
	script := shell.Analyze(source)
	if len(script.Unknowns)+len(script.Writes) > 0 || len(source) > maxExact {
		c.whyNot = whyTooWide
	}
	for i := range script.Commands {
		if command := &script.Commands[i]; command.Name != "cd" {
			subcommands, whyNot := jobOf(command)
			isComputed := slices.ContainsFunc(command.Args, func(a program.Arg) bool { return a.Computed || a.Glob })
			if whyNot == "" && isComputed && whyOnlyExact(command, subcommands) != "" {
				whyNot = whyComputed
			}
			c.whyNot = cmp.Or(c.whyNot, whyNot)
		}
	}
	c.gating = allowWhen(tool.RunCommand, argumentIs(tool.CommandArg, source))
	c.allowed, c.nearMisses = tool.Args{tool.CommandArg: source}, []tool.Args{{tool.CommandArg: source + "; other"}}
	return c
}

// plainPath matches a path that can stand in `inside`, which takes a * for a glob, and refuses what looks like a typo.
var plainPath = regexp.MustCompile(`^[\pL\pN_./@+()\[\]-]+( [\pL\pN_./@+()\[\]-]+)*$`)

// forPath returns rules for a file's directory, and for the file alone.
func forPath(name, file string) (candidates []candidate) {
	if file == "." || len(file) > maxExact {
		return []candidate{{subject: name + " " + file, whyNot: whyTooWide}}
	}
	for _, place := range []string{path.Dir(file), file} {
		c := candidate{
			subject: name + " " + place, tool: name, isDirectory: place != file,
			gating:  &v1alpha1.GatingRule{Tools: []string{name}, Inside: []string{place}, Action: v1alpha1.ActionAllow},
			allowed: tool.Args{tool.PathArg: file}, nearMisses: []tool.Args{{tool.PathArg: place + "-other"}},
		}
		isLiteral := plainPath.MatchString(place)
		if c.isDirectory {
			c.subject += "/"
			if place == "." || !isLiteral {
				continue
			}
		} else if !isLiteral {
			c.gating = allowWhen(name, argumentIs(tool.PathArg, file))
		}
		candidates = append(candidates, c)
	}
	return candidates
}

// codeArguments are the usual names of an argument that a tool executes.
var codeArguments = []string{"command", "commands", "cmd", "argv", "script", "code", "expression"}

// forArguments returns a rule for exactly one call, as nothing is known of what the tool does with other arguments.
func forArguments(t tool.Tool, args tool.Args) candidate {
	if slices.ContainsFunc(codeArguments, func(name string) bool { return args[name] != nil }) {
		return candidate{subject: t.Name, whyNot: whyRunsCode}
	}
	args = t.WithDefaults(args)
	literal := strings.TrimSpace(terminal.JSONLine(args)) // JSON is also CEL.
	if len(literal) > maxExact {
		return candidate{subject: t.Name, whyNot: whyTooWide}
	}
	return candidate{subject: t.Name + " " + literal, tool: t.Name, gating: allowWhen(t.Name, "args == "+literal), allowed: args}
}

func allowWhen(name, condition string) *v1alpha1.GatingRule {
	return &v1alpha1.GatingRule{Tools: []string{name}, When: condition, Action: v1alpha1.ActionAllow}
}

// argumentIs returns a CEL condition. Go's quoted strings are also CEL's.
func argumentIs(name, value string) string {
	return "has(args." + name + ") && args." + name + " == " + strconv.Quote(value)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// rules returns the candidate's rules as JSON, with names of which isTaken rejects none.
func (c candidate) rules(isTaken func(name string) bool) (rules []json.RawMessage) {
	name := func(prefix string) string {
		words := notInName.ReplaceAllString(strings.ToLower(prefix+c.subject), "-")
		base := strings.Trim(words[:min(len(words), 50)], "-")
		name := base
		for n := 2; isTaken(name); n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		return name
	}
	if c.gating != nil {
		rule := *c.gating
		rule.Name = name("allow-")
		return []json.RawMessage{toJSON(rule)}
	}
	for _, rule := range c.commands {
		switch {
		case rule.EffectsAny != nil:
			rule.Name = name("ask-effects-")
		case rule.FlagsAny != nil:
			rule.Name = name("ask-flags-")
		default:
			rule.Name = name("allow-")
		}
		rules = append(rules, toJSON(rule))
	}
	return rules
}

func toJSON(value any) json.RawMessage {
	return json.RawMessage(strings.TrimSpace(terminal.JSONLine(value)))
}
