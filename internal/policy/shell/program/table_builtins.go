package program

import "strings"

// builtins are the shell's own commands. Setting a variable counts as read-only here: package shell tracks the
// effect on later commands.
var builtins = []row{
	{names: ": true false echo pwd cd pushd popd dirs type help times caller exit return break continue shift", use: reads, example: "$X => reads"},
	{names: "test [", whole: test, example: `-f "$FILE" => reads`},
	{names: "printf", judge: judgeAssignment("-v", false), ordered: true, values: "-v", example: "-v name x => reads"},
	{names: "read", judge: judgeAssignment("-a", true), ordered: true, values: "-a -d -i -n -N -p -t -u", example: "-r line => reads"},
	{names: "mapfile readarray", judge: judgeAssignment("", true), ordered: true, values: "-d -n -O -s -u -C -c", flags: with{{"-C", does(Script)}}, example: "-t lines => reads"},
	{names: "export declare typeset local readonly unset", judge: judgeAssignment("", true), ordered: true, flags: with{{"-n -i", writes}}, example: "$NAME => writes"},
	{names: "wait", judge: judgeAssignment("-p", false), ordered: true, values: "-p", example: "12 => reads"},
	{names: "set", whole: set, example: "-euo pipefail => reads"},
	{names: "shopt", judge: shopt, example: "-s globstar => reads"},
	{names: "alias", judge: alias, example: "ls=rm => writes"},
	{names: "hash", use: reads, flags: with{{"-p", writes}}, example: "-p ./x ls => writes"},
	{names: "umask ulimit", judge: listsWithoutOperands, example: " => reads"},
	{names: "jobs", use: reads, flags: with{{"-x", may(Script)}}, example: "-l => reads"},
	{names: "history", use: reads, flags: with{{"-a -w", does(Overwrite)}, {"-c -d -n -r -s -p", writes}}, example: "10 => reads"},
	{names: "command", judge: func(c parsedArgs) Use { return writes.when(c.given("-v -V").not()) }, ordered: true, example: "-v git => reads"},
	{names: "kill", words: true, values: "-s -n", whole: kill, example: "-9 12 => writes"},
	{names: "source . eval fc enable", use: does(Script), example: "env.sh => script"},
	{names: "trap", judge: func(c parsedArgs) Use { return may(Script).when(c.moreThan(1)) }, example: "cleanup EXIT => script?"},
}

// test judges test, which runs the substitutions in a subscript after -v.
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

// judgeAssignment judges a builtin that sets the variable that option names, and perhaps its operands.
func judgeAssignment(option string, operands bool) func(parsedArgs) Use {
	return func(c parsedArgs) Use {
		// One word alone cannot be both printf's -v and its format.
		ordinary := !c.mayHoldAnyOption || !operands && len(c.options) == 0 && c.moreThan(1) == No
		for _, o := range c.options {
			ordinary = ordinary && (o.name != option || ordinaryVariable(o.value))
		}
		for _, a := range c.operands {
			ordinary = ordinary && (!operands || ordinaryVariable(a))
		}
		return writes.when(yesIf(!ordinary))
	}
}

// ordinaryVariable reports whether a is NAME or NAME=VALUE, with no subscript that could run a command.
func ordinaryVariable(a Arg) bool {
	name, _, assigns := strings.Cut(a.Text, "=")
	return (assigns || !a.Computed) && !a.unbounded() && span(name, isName) == len(name)
}

// set judges set, which is harmless except for the options that change how later commands are parsed or what they
// inherit.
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

func shopt(c parsedArgs) Use {
	for _, a := range c.operands {
		if a.Computed || !listed("globstar nullglob failglob dotglob extglob nocaseglob nocasematch", a.Text) {
			return writes.when(c.has("-s -u"))
		}
	}
	return reads
}

func alias(c parsedArgs) Use {
	for _, a := range c.operands {
		if a.Computed || strings.Contains(a.Text, "=") {
			return writes
		}
	}
	return reads
}
