package program

import "strings"

// builtins are the shell's own commands. To set a variable counts as reading: what that does to later
// commands is for the caller to follow.
var builtins = []row{
	{names: ": true false echo pwd cd pushd popd dirs type help times caller exit return break continue shift", use: reads, example: "$X => reads"},
	{names: "test [", whole: test, example: `-f "$FILE" => reads`},
	{names: "printf", judge: assigning("-v", false), ordered: true, values: "-v", example: "-v name x => reads"},
	{names: "read", judge: assigning("-a", true), ordered: true, values: "-a -d -i -n -N -p -t -u", example: "-r line => reads"},
	{names: "mapfile readarray", judge: assigning("", true), ordered: true, values: "-d -n -O -s -u -C -c", flags: with{{"-C", does(Script)}}, example: "-t lines => reads"},
	{names: "export declare typeset local readonly unset", judge: assigning("", true), ordered: true, flags: with{{"-n -i", writes}}, example: "$NAME => writes"},
	{names: "wait", judge: assigning("-p", false), ordered: true, values: "-p", example: "12 => reads"},
	{names: "set", whole: set, example: "-euo pipefail => reads"},
	{names: "shopt", judge: shopt, example: "-s globstar => reads"},
	{names: "alias", judge: alias, example: "ls=rm => writes"},
	{names: "hash", use: reads, flags: with{{"-p", writes}}, example: "-p ./x ls => writes"},
	{names: "umask ulimit", judge: listsWithoutOperands, example: " => reads"},
	{names: "jobs", use: reads, flags: with{{"-x", may(Script)}}, example: "-l => reads"},
	{names: "history", use: reads, flags: with{{"-a -w", does(Overwrite)}, {"-c -d -n -r -s -p", writes}}, example: "10 => reads"},
	{names: "command", judge: func(c call) Use { return writes.when(c.given("-v -V").not()) }, ordered: true, example: "-v git => reads"},
	{names: "kill", words: true, values: "-s -n", whole: kill, example: "-9 12 => writes"},
	{names: "source . eval fc enable", use: does(Script), example: "env.sh => script"},
	{names: "trap", judge: func(c call) Use { return may(Script).when(c.moreThan(1)) }, example: "cleanup EXIT => script?"},
}

// test runs the substitutions in a subscript that follows -v.
func test(args []Arg) Use {
	for i, a := range args {
		if i+1 == len(args) || !a.is("-v") && !a.Computed {
			continue
		}
		if next := args[i+1]; strings.Contains(next.Text, "[") || next.Computed && !a.Computed {
			return may(Script)
		}
	}
	return reads
}

func kill(args []Arg) Use {
	return writes.when(yesIf(len(args) == 0 || !args[0].is("-l") && !args[0].is("-L")))
}

// assigning judges a builtin that sets the variable that option names, and perhaps its operands.
func assigning(option string, operands bool) func(call) Use {
	return func(c call) Use {
		// One word alone cannot be both printf's -v and its format.
		ordinary := !c.open || !operands && len(c.options) == 0 && c.moreThan(1) == No
		for _, o := range c.options {
			ordinary = ordinary && (o.name != option || ordinaryVariable(o.value))
		}
		for _, a := range c.operands {
			ordinary = ordinary && (!operands || ordinaryVariable(a))
		}
		return writes.when(yesIf(!ordinary))
	}
}

// ordinaryVariable says that a is NAME or NAME=VALUE, with no subscript that could run a command.
func ordinaryVariable(a Arg) bool {
	name, _, assigns := strings.Cut(a.Text, "=")
	return (assigns || !a.Computed) && !a.unbounded() && span(name, isName) == len(name)
}

// set is harmless but for the options that change how later commands are read or what they inherit.
func set(args []Arg) Use {
	for i, a := range args {
		switch {
		case a.is("--"):
			return reads
		case a.Computed:
			return writes
		case isOption(a) && strings.ContainsAny(a.Text, "akH"):
			return writes
		case i > 0 && listed("allexport keyword histexpand history posix", a.Text):
			return writes
		}
	}
	return reads
}

func shopt(c call) Use {
	for _, a := range c.operands {
		if a.Computed || !listed("globstar nullglob failglob dotglob extglob nocaseglob nocasematch", a.Text) {
			return writes.when(c.has("-s -u"))
		}
	}
	return reads
}

func alias(c call) Use {
	for _, a := range c.operands {
		if a.Computed || strings.Contains(a.Text, "=") {
			return writes
		}
	}
	return reads
}
