package shell_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

func onlyReads(command string) bool {
	script := shell.Analyze(command)
	return len(script.Unknowns) == 0 &&
		!slices.ContainsFunc(script.Commands, func(c shell.Command) bool { return !c.Exempt && !c.Use().ReadOnly })
}

var _ = DescribeTable("treats a request for a version or for help as read-only",
	func(command string) { Expect(onlyReads(command)).To(BeTrue()) },
	each(
		`node -v`, `python -V`, `python3.12 --version`, `java -version 2>&1`, `javac --version`, `go version`, `gcc --version`, `g++-12 -v`,
		`npm -v`, `npx --version`, `pip3 --version`, `uv --version`, `uvx --version`, `ruby -v`, `make --version`, `docker --version`,
		`kubectl version --client`, `kubectl version --client -o json`, `tar --version`, `timeout --help`, `bash --help`, `git --version`,
		`git commit -h`, `pip install --help`, `npm install --help`, `docker run --help`, `go help build`, `go env`, `go env -json GOPATH GOOS`,
		`pip list`, `pip show x`, `pip freeze`, `npm ls`, `npm ls --depth=0 react`, `npm config get registry`, `dpkg -l git`, `which go`,
		`command -v go`, `type go`, `git config --get user.name`, `git remote -v`, `git branch --show-current`, `CI=1 node -v`,
		`PIP_NO_COLOR=1 pip list`,
	))

var _ = DescribeTable("does not treat such a request as read-only if it may run code or write",
	func(command string) { Expect(onlyReads(command)).To(BeFalse()) },
	each(
		`python -v`, `pytest -v`, `pytest --version`, `python -m pip --version`, `./node -v`, `other --version`, `./gradlew --version`,
		`mvn -v`, `cargo -V`, `rustc --version`, `yarn -v`, `pnpm --version`, `poetry --version`, `pdm --version`, `node -v a.js`,
		`node a.js --help`, `ruby -v a.rb`, `gcc -v a.c`, `node $V`, `go env -w A=b`, `go env "$X"`, `kubectl version`,
		`kubectl version --client --client=false`, `npm ls --logs-dir=.`, `npm run x --help`, `npm config set a b`, `dpkg -i a.deb`,
		`CC=./x go env`, `export GOPATH=/tmp/x; go version`, `PIP_PYTHON=./x pip list`, `JDK_JAVA_OPTIONS=@x java -version`,
		`NODE_OPTIONS='-r ./x' node -v`,
	))

var _ = DescribeTable("recognizes expansions that cannot become an option",
	func(command string) { Expect(onlyReads(command)).To(BeTrue()) },
	each(
		`git diff $(git merge-base HEAD main)`, `git diff "$(git merge-base HEAD main)" -- a`, `git diff ´git merge-base HEAD main´`,
		`git diff --stat $(git merge-base HEAD main 2>/dev/null)..HEAD -- a`, `git show $(git rev-parse HEAD~1)`,
		`git show $(git rev-parse --short HEAD^{commit}):a`, `git show $(git rev-list -n1 HEAD)`, `git show $(git log -1 --format=%H -- a)`,
		`git show $(git rev-list --max-parents=0 HEAD | tail -n 1)`, `git branch --contains $(git rev-parse HEAD)`,
		`git diff $(git merge-base HEAD origin/$(git branch --show-current))`, `git log origin/$(git rev-parse --abbrev-ref HEAD)..HEAD`,
		`git log "refs/tags/$(git describe --tags --abbrev=0)..HEAD"`, `git log --since=$(date +%F)`, `sort log-$(date -u +%Y-%m-%d).txt`,
		`sort "$(pwd)/x"`, `cd a && sort "$(pwd)/x"`, `find $(pwd) -name x`, `find "$PWD" -name x`, `find $HOME -name x`, `sort $HOME/*.txt`,
		`find "$(git rev-parse --show-toplevel)" -name x`, `sort --parallel $(nproc) a`, `xargs -P$(nproc) grep x`,
		`base=$(git merge-base HEAD main); git diff $base`, `cd a && base="$(git merge-base HEAD main)" && git diff "${base}" HEAD`,
		`f=a.py; sed -n 1p "$f"`, `for f in *.py; do git diff $(git rev-parse HEAD) "$f"; done`,
	))

var _ = DescribeTable("assumes that other expansions may become an option",
	func(command string) { Expect(onlyReads(command)).To(BeFalse()) },
	each(
		// The name of a ref may begin with a dash.
		`git log $(git describe --tags --abbrev=0)..HEAD`, `git log $(git branch --show-current)`, `git log "$(git rev-parse --abbrev-ref HEAD)"`,
		// The command prints other text.
		`git diff $(cat options.txt)`, `git diff $(git rev-parse --output=x)`, `git diff $(git rev-parse 'a --output=x')`,
		`git diff $(git rev-parse "$x")`, `git diff $(git merge-base -h)`, `git diff $(git merge-base "$x" a)`, `git diff $(git log -1)`,
		`git diff $(git log --format=%s)`, `git diff $(git log --format=%H -p)`, `git diff $(git log -- --format=%H)`,
		`git diff $(git rev-list --objects HEAD)`, `git diff $(git merge-base a b 2>&1)`, `git diff $(git merge-base a b; cat x)`,
		`git diff $(git merge-base a b || cat x)`, `git diff $(git rev-list HEAD | head 1)`, `git diff $(git rev-list HEAD | head -1 <x)`,
		`git diff $(cat x | head -1)`, `sort $(date +-o%F)`, `sort $(date '+%F -ox')`, `cd 'a -o' && sort $(pwd)`, `cd "$d"; sort $PWD`,
		// It may print nothing.
		`sort $(git merge-base a b)-ox`, `sort "$(git merge-base a b)$x"`, `sort $(git merge-base a b)*`, `sort -k $(git merge-base a b) -k -ox`,
		`git log --decorate-refs $(git merge-base a b) -- --output=x`, `find . -name $(git merge-base a b) -name -delete`,
		// The script changes what it gives.
		`IFS=0; sort $(date +%F)`, `trap 'echo -ox' DEBUG; sort $(nproc)`, `xargs -I a sort "$(git rev-parse a)"`,
		`b=$(git merge-base a b); b=-ox; sort $b`, `b=a; for i in 1 2; do sort $b; read b; done`, `b=a; b+=' -ox'; sort $b`,
		`b=a; sort ${b/a/-ox}`, `b=a; bc=-ox; sort $b{c,d}`, `b=a; bc=-ox; sort $b\⏎c`, `b='a -ox'; sort $b`, `b=-ox; sort "$b"`,
		`true || B=a; sort $B`, `false && B=a || sort $B`, `if false; then B=a; fi; sort $B`, `(B=a); sort $B`, `B=a true; sort $B`,
		`B=a; sh -c 'sort $B'`, `env -i sh -c 'sort "$HOME"-ox'`, `unset HOME; sort "$HOME"-ox`, `PWD=-ox; sort "$PWD"`,
	))

var _ = DescribeTable("finds the subcommand past a computed number",
	func(command, word string, want program.Match) {
		c := lastNamed(shell.Analyze(command), "make")
		requests := program.Requests(c.Name, c.Args)
		Expect(requests).To(HaveLen(1))
		Expect(requests[0].Is([]string{word})).To(Equal(want))
	},
	Entry(nil, "make -j$(nproc) test", "test", program.Yes),
	Entry(nil, "make -j$(nproc) test", "deploy", program.No),
	Entry(nil, "make -j $(nproc) test", "test", program.Yes),
	Entry(nil, "make -j $(nproc) test", "deploy", program.No),
	Entry(nil, "make stage$(nproc)", "stage2", program.Maybe),
	Entry(nil, "nproc() { echo 1 deploy; }; make -j $(nproc)", "deploy", program.Maybe),
)

var _ = DescribeTable("gives a reason that is true of the command",
	func(command, want string) {
		script := shell.Analyze(command)
		reasons := []string{script.Commands[len(script.Commands)-1].Doubt}
		for _, unknown := range script.Unknowns {
			reasons = append(reasons, unknown.Reason)
		}
		Expect(reasons).To(ContainElement(HavePrefix(want)))
	},
	Entry(nil, `su -- root x`, "the words after --"),
	Entry(nil, `env A=$x ls`, "the value of A is not quoted"),
	Entry(nil, `hash "$x"`, "a computed word may be an option"),
	Entry(nil, `hash -p x ls`, "hash -p changes"),
	Entry(nil, `git --git-dir=sub/.git log`, "--git-dir or --bare"),
	Entry(nil, `declare -a x="$y"`, "bash may expand the value once more"),
	Entry(nil, `CC=./x go env`, "the command changes CC"),
)
