package shell_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

var _ = DescribeTable("doubts that ls is ls",
	func(command string) { Expect(lastNamed(shell.Analyze(command), "ls").Doubt).NotTo(BeEmpty()) },
	each(
		`./ls`, `/tmp/ls`, `/usr/bin/../../tmp/ls`, `PATH=. ls`, `PATH+=:. ls`, `LD_PRELOAD=x ls`, `GIT_DIR=x ls`, `PAGER=x ls`, `HOME=. ls`,
		`BASH_ENV=x bash -c ls`, `env PATH=. ls`, `env -S 'PATH=. ls'`, `sudo PATH=. ls`, `PATH=. timeout 5 ls`, `PATH=.; ls`,
		`export PATH=.; ls`, `export "PATH=."; ls`, `export PA{TH,}=.; ls`, `command export PATH=.; ls`, `X=1 export PATH=.; ls`,
		`export $(a); ls`, `declare -x PATH=.; ls`, `PATH[0]=.; ls`, `PATH=(.); ls`, `unset PATH; ls`, `read PATH; ls`, `read -ra PATH; ls`,
		`mapfile -t PATH; ls`, `printf -v PATH .; ls`, `printf -vPATH .; ls`, `getopts a PATH; ls`, `wait -p PATH; ls`, `printf %n PATH; ls`,
		`for PATH in .; do ls; done`, `: ${LD_PRELOAD:=x}; ls`, `((PATH=0)); ls`, `let PATH=0; ls`, `let "PATH = 0"; ls`, `: {PATH}>/dev/null; ls`,
		`{ PATH=.; }; ls`, `a && PATH=.; ls`, `PATH=. :; ls`, `while a; do ls; PATH=.; done`, `while ls; do PATH=.; done`,
		`f() { ls; }; PATH=.; f`, `f() { ls; }; PATH=. f`, `f() { PATH=.; }; f; ls`, `f() { local PATH; ls; }`, `trap ls EXIT; PATH=.`,
		`trap PATH=. DEBUG; ls`, `ls() { a; }; ls`, `for x in 1 2; do ls; ls() { a; }; done`, `ls() { a; }; export -f ls; bash -c ls`,
		`xargs --process-slot-var=PATH ls`, `NODE_OPTIONS='-r ./x' ls`,
	))

var _ = DescribeTable("is certain that ls is ls",
	func(command string) {
		script := shell.Analyze(command)
		Expect(lastNamed(script, "ls").Doubt).To(BeEmpty())
		Expect(script.Unknowns).To(BeEmpty())
	},
	each(
		`/bin/ls`, `/usr/bin/ls`, `\ls`, `LC_ALL=C ls`, `CI=1 FOO=$X ls`, `PYTHONPATH=. ls`, `GIT_PAGER=cat PAGER= ls`, `GIT_AUTHOR_NAME=x ls`,
		`NODE_OPTIONS=--max-old-space-size=4096 ls`, `ls $DIR *.go`, `ls; PATH=.`, `PATH=. a; ls`, `env PATH=. a; ls`, `(PATH=.); ls`,
		`PATH=. | ls`, `a $(PATH=.); ls`, `sh -c PATH=.; ls`, `export PATH; ls`, `export A=$PATH; ls`, `path=x; ls`, `env -i ls`,
		`while IFS= read -r -d '' f; do ls "$f"; done`, `read -p PATH x; ls`, `printf '%s' PATH; ls`, `printf "$x"; ls`, `f() { ls; }; f`,
		`ls() { a; }; command ls`, `n=$(wc -l < f); ls $((n + 1))`, `for i in $(seq 1 3); do ls $((i)); done`,
	))

var _ = DescribeTable("exempts a call of a function only if the function is certainly defined",
	func(command string, exempt bool) {
		Expect(lastNamed(shell.Analyze(command), "f").Exempt).To(Equal(exempt))
	},
	Entry(nil, "f() { a; }; b && f", true),
	Entry(nil, "f; f() { a; }", false),
	Entry(nil, "b && f() { a; }; f", false),
	Entry(nil, "(f() { a; }); f", false),
	Entry(nil, "f() { a; } | b; f", false),
	Entry(nil, "f() { a; } & f", false),
	Entry(nil, "f() { a; }; unset -f f; f", false),
	Entry(nil, "f() { a; }; env f", false),
	Entry(nil, "f() { a; }; sh -c f", false),
	Entry(nil, "f() { f | f & }", false),
)

var _ = DescribeTable("requires a rule for a wrapper that does more than wrap, or is in doubt",
	func(command, name string) { Expect(lastNamed(shell.Analyze(command), name).Exempt).To(BeFalse()) },
	Entry(nil, "sudo ls", "sudo"),
	Entry(nil, "./timeout 5 ls", "timeout"),
	Entry(nil, "PATH=. env true", "env"),
	Entry(nil, "BASH_ENV=x bash -c true", "bash"),
	Entry(nil, "bash -ic true", "bash"),
	Entry(nil, "zsh -c true", "zsh"),
	Entry(nil, "cd() { :; }; cd x", "cd"),
	Entry(nil, "./true", "true"),
)
