package shell_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

func findsPush(command string) {
	script := shell.Analyze(command)
	Expect(needingRules(script)).To(ContainElement(HavePrefix("git push")))
	Expect(script.Unknowns).To(BeEmpty())
}

var _ = DescribeTable("finds a command in a structure", findsPush, each(
	`a; git push`, `a && b || git push`, `a | git push |& b`, `git push &`, `! git push`, `(git push)`, `{ git push; }`,
	`if git push; then a; fi`, `if a; then b; elif c; then d; else git push; fi`, `while git push; do a; done`,
	`until a; do git push; done`, `for x in $(git push); do a; done`, `for ((;;)); do git push; done`,
	`select x in a; do git push; done`, `case $(git push) in a) ;; esac`, `case a in $(git push)) ;; esac`,
	`case a in b) ;& c) git push;; esac`, `f() { git push; }`, `function f { git push; }`, `coproc git push`,
	`coproc n { git push; }`, `time git push`, `time -p git push`, `time -v git push | cat`, `trap 'git push' EXIT`,
	`trap -- "git push" 0`, `exit; git push`,
))

var _ = DescribeTable("finds a command in an expansion", findsPush, each(
	`a $(git push)`, `a "$(git push)"`, `a ´git push´`, `a "´git push´"`, `a ´b \´git push\´´`, `a <(git push)`,
	`a >(git push)`, `X=$(git push)`, `X=$(git push) a`, `X=(a $(git push))`, `export X=$(git push)`,
	`local -r X="$(git push)"`, `a ${X:-$(git push)}`, `a ${X/$(git push)/b}`, `a ${X/b/$(git push)}`,
	`a ${X#$(git push)}`, `a "${X:-'$(git push)'}"`, `a $(($(git push | wc -l)))`, `a ${X:$(git push | wc -l)}`,
	`a ${X[$(git push | wc -l)]}`, `X[$(git push | wc -l)]=1`, `[[ -n $(git push) ]]`, `[[ a =~ $(git push) ]]`,
	`[ "$(git push)" ]`, `a > $(git push)`, `a < <(git push)`, `a <<< $(git push)`, `a <<E⏎$(git push)⏎E`,
	`a <<-E⏎	´git push´⏎	E`, `a <<E⏎'$(git push)'⏎E`, `a <<A <<B⏎x⏎A⏎$(git push)⏎B`, `a $"$(git push)"`, `a {b,$(git push)}`,
))

var _ = DescribeTable("finds a command however it is spelled", findsPush, each(
	`"git" 'push'`, `g\it pu\sh`, `g''it p""ush`, `$'\x67it' $'\160ush'`, `$'\u0067it' $'pu\0x'sh`, `$'\547it' push`,
	`gi\⏎t \⏎push`, `"gi\⏎t" push`, `{git,push}`, `git {push,origin}`, `{,git} push`, `{g..g}it push`, `git pu{sh,ll}`,
	`/usr/bin/git push`, `./git push`, `~/bin/git push`, `/usr/lib/git-core/git-push`, `>/dev/null git push`,
	`git 2>&1 push`, `A=1 B=2 git push`,
))

var _ = DescribeTable("finds a command where the parser would differ from bash", findsPush, each(
	`a # b \⏎git push`, `a # b \⏎c # d \⏎git push`, `a $(b # c \⏎git push⏎)`, "a \r#$(git push)", "a \\\r⏎git push",
	"a <<E\r⏎E\r⏎git push", `a ´b "\$(git push)"´`,
))

var _ = DescribeTable("finds a command behind a wrapper", findsPush, each(
	`env git push`, `env -i -u X A=1 git push`, `env - git push`, `env --unset X git push`, `env --uns=X git push`,
	`env -S 'git push'`, `env -iS'A=1 git' push`, `env -C sub git push`, `env A="$B" git push`, `/usr/bin/env git push`,
	`timeout 5 git push`, `timeout -s KILL -k5 5 git push`, `timeout --signal=9 -- 5 git push`, `timeout "$T" git push`,
	`nice git push`, `nice -n -5 git push`, `nice -10 git push`, `ionice -c3 git push`, `chrt -b 0 git push`,
	`taskset -c 0 git push`, `prlimit --nofile=9 git push`, `nohup git push`, `setsid -fw git push`,
	`stdbuf -oL -e 0 git push`, `unbuffer git push`, `chronic git push`, `ifne git push`, `tini -- git push`,
	`dumb-init git push`, `\time -f %e git push`, `command git push`, `command -p git push`, `builtin command git push`,
	`exec git push`, `busybox env git push`, `toybox env git push`, `flock -w 1 /tmp/l git push`,
	`flock /tmp/l -c 'git push'`, `watch -n1 'a; git push'`, `watch -x git push`, `xargs git push`,
	`xargs -0 -n 1 -P4 git push`, `xargs -I % git push %`, `xargs -i git push {}`, `xargs sh -c 'git push "$1"' _`,
	`parallel -j2 git push ::: a`, `strace -f git push`, `ltrace git push`, `xvfb-run -a git push`, `fakeroot git push`,
	`script -qc 'git push' /dev/null`, `sudo git push`, `sudo -u x -E A=1 git push`, `sudo -i git push`, `doas -u x git push`,
	`pkexec git push`, `su -c 'git push'`, `su - x -c 'git push'`, `runuser -u x -- git push`, `sg x -c 'git push'`,
	`gosu x git push`, `su-exec x git push`, `setpriv --reuid=1 git push`, `chroot / git push`, `unshare -rn git push`,
	`nsenter -t 1 -m git push`, `systemd-run --scope git push`, `find . -exec git push \;`, `find . -ok git push ';'`,
	`find . -exec a {} + -execdir git push {} +`, `find . -name -exec -exec git push \;`, `find . -exec sh -c 'git push' \;`,
	`sh -c 'git push'`, `bash -lc "git push"`, `bash -euo pipefail -c 'git push'`, `bash -c -e -- 'git push'`,
	`bash --norc -O extglob -c 'git push'`, `zsh -c 'git push'`, `busybox sh -c 'git push'`, `sh -c "sh -c 'git push'"`,
))

var _ = DescribeTable("finds no command in text that is only data",
	func(command string) {
		script := shell.Analyze(command)
		Expect(needingRules(script)).To(ConsistOf(HavePrefix("a")))
		Expect(script.Unknowns).To(BeEmpty())
	},
	each(
		`a 'git push; $(b)'`, `a "git push; \$(b) \´b\´"`, `a # $(b)`, `a \$\(b\)`, `a <<'E'⏎$(b)⏎E`, `a <<"E"⏎´b´⏎E`, `a <<\E⏎$(b)⏎E`,
		`a <<E⏎b; \$(b) $X costs 5$⏎E`, `a <<E⏎b \⏎c⏎E`, `a <<E⏎E`, `a <<-E⏎		b⏎	E⏎`, `a <<'E'⏎b \⏎E`, `a <<E⏎$X⏎E`, `a <<E⏎⏎E`,
		`a <<E⏎\⏎b⏎E`, `a <<'E'⏎# b \⏎Ex⏎ E⏎E`, `a "b$" b$ "$" $`, `a ${X:-'$(b)'}`, `a "${X//$'\n'/ }"`, `a "<(b)"`,
		`cd x && a || true`, `[ -f "$f" ] && [[ $X == b* ]] && test -d x && a`, `X=1; export Y=2; unset Z; set -eu; a; exit 1`,
		`timeout 5 nice env X=1 a`, `bash -lc a`, `exec 2>&1; a`, `trap - EXIT; trap '' INT; a`, `f() { a; }; f; f x`,
		`for i in 1 2 {3..5}; do a $((i * 2)); done`,
		`i=0; while ((i < 3)); do i=$((i + 1)); let i++; done; j=$i; a ${X:j:2} ${#X} ${L[i]} "${!L[@]}"`,
		`[[ $# -gt 0 && $? -eq 0 ]] && a $((RANDOM % 6)) $((${N:-1} + 0x1f))`,
	))

var _ = DescribeTable("marks what cannot be known",
	func(command string) { Expect(shell.Analyze(command).Unknowns).NotTo(BeEmpty()) },
	each(
		`ls (`, `a "b`, `a <<E⏎b`, "a\x00b", "a \xff", `$X`, `"$X" a`, `$(a) b`, `/bin/l?`, `"$D"/ls`, `~x`, `!(a)`, `eval a`, `command eval a`,
		`a | sh`, `bash <<E⏎a⏎E`, `bash -s x`, `bash -`, `sh /dev/stdin`, `bash <(a)`, `source <(a)`, `. /dev/stdin`, `sh -c "$X"`, `bash $X`,
		`sudo -s`, `su`, `chroot /`, `trap "$X" 0`, `alias a=b`, `hash -p /x ls`, `enable -f x y`, `mapfile -C a x`, `jobs -x a`,
		`compgen -W '$(a)'`, `fc -s`, `set -k`, `set -o keyword`, `bash -kc a`, `shopt -s lastpipe`, `exec -a git-push git`,
		`env $X a`, `env "$X" a`, `env X=$Y a`, `env --new a`, `env -S '"a" ${B}'`, `timeout $T a`, `timeout "$T" 5 a`, `nice -n $N a`,
		`xargs env`, `xargs sh -c`, `xargs -I{} {}`, `xargs -I{} sh -c 'a {}'`, `xargs -I "$M" a`, `parallel ::: a`, `watch a $X`,
		`find . -exec {} \;`, `find . -exec sh -c 'a {}' \;`, `find . "$X" a \;`, `find . -exec a "$X" -exec b \;`,
		// Text that bash evaluates.
		`a ${X@P}`, `PS4='$(a)'; set -x; :`, `env 'BASH_FUNC_ls%%=() { a; }' bash -c ls`, `BASH_ENV='$(a)' bash -c :`, `BASH_CMDS[ls]=a`,
		`x='y[$(a)]'; ((x))`, `x=$(a); b $((x))`, `x=$(a); y=x; z=$y; b ${L[z]}`, `read x; [[ $x -eq 1 ]]`, `x=$(a); b ${!x}`,
		`for x in *; do ((x)); done`, `b $(($(a)))`, `b $(($(grep -c a *)))`, `x=$(a); b $(($(seq $x)))`, `(('y[$(a)]'))`, `let 'y[$(a)]'`, `x=$(a); declare -i y=x`, `OPTIND='y[$(a)]'`,
		`: 'y[$(a)]'; ((_))`, `x1=$(a); n=1; ((x$n))`, `test -v 'y[$(a)]'`, `[[ -v $x ]]`, `x='-v y[$(a)]'; [ $x ]`, `printf -v 'y[$(a)]' b`,
		`printf "$x" b`, `read 'y[$(a)]'`, `read "$x"`, `unset 'y[$(a)]'`, `declare 'y[$(a)]=1'`, `declare -a y='($(a))'`, `declare -n r=PATH`,
		`declare "$x"`, `a >&'$(b)'`,
		// Where the parser and bash differ.
		`a "$\⏎(b)"`, `a <<E⏎$\⏎(b)⏎E`, `a <<EF⏎E\⏎F⏎b⏎EF`, `a <<E⏎${X}E⏎# $(b)⏎E`, `a <<E⏎${X:-⏎E⏎b⏎}⏎E`, `a <<$'\x45'⏎E⏎b⏎\x45`,
		`a $(a <<'E'⏎E)⏎b⏎E⏎)`, `a ´a '´; b; ´'´`, `a ${X:-<(b)}`, `a {$,}{X@P}`, `a {Z..a}`, `a @($(b))`, `let x|b`, `time -- PATH=.`, `coproc git push | a`,
		`sh -c '((b))'`, `sh -c '[[ a || b ]]'`, `sh -c 'a &>/dev/null b'`, `sh -c "a \$'\\' ; b ; #'"`,
	))

var _ = DescribeTable("still finds what is known beside the unknown",
	func(command string) {
		script := shell.Analyze(command)
		Expect(needingRules(script)).To(ContainElement(HavePrefix("git push")))
		Expect(script.Unknowns).NotTo(BeEmpty())
	},
	each(`eval "$X"; git push`, `git push⏎ls (`, `git push; ls "`, `eval git push`, `$SUDO git push`, `$X $(git push)`, `!(git push)`,
		`sh -c "git push $X"`, `timeout $T git push`, `alias p='git push'`, `xargs -I{} sh -c 'git push {}'`, `((a[$(git push)]))`,
		`git push <<E⏎unclosed`, `test -v 'a[$(git push)]'`))

var _ = DescribeTable("keeps the literal prefix of a computed word",
	func(command, want string) { Expect(needingRules(shell.Analyze(command))).To(HaveExactElements(want)) },
	Entry(nil, `a b$X "c$X"d ${X}e`, "a b… c… …"),
	Entry(nil, `a *.go src/*.go b[12] [ ] \* '*' {} @{u}`, "a … src/… b… [ ] * * {} @{u}"),
	Entry(nil, `a -{r,f} x{1..3} {a,}`, "a -r -f x1 x2 x3 a"),
	Entry(nil, `a f{1..5000} .{},-delete}`, "a f… .…"),
	Entry(nil, `a ~ ~/b ~c "~"`, "a ~ ~/b … ~"),
	Entry(nil, `HOME=-x; a ~`, "a …"),
	Entry(nil, `a "\a\"\\" $'\t\q' $'b\cA'`, "a \\a\"\\ \t\\q b…"),
	Entry(nil, "a b\r", "a b\r"),
	Entry(nil, `xargs a b`, "a b …"),
	Entry(nil, `xargs -I% a b% c`, "a b… c"),
	Entry(nil, `xargs -I% -n1 a`, "a …"),
	Entry(nil, `command -v git`, "command -v git"),
	Entry(nil, `bash x.sh -c b`, "bash x.sh -c b"),
	Entry(nil, `env`, "env"),
)

var _ = Describe("Program", func() {
	It("expands nothing", func() {
		Expect(needingRules(shell.Program([]string{"/bin/echo", "$(a)", "*", ">x"}))).To(HaveExactElements("echo $(a) * >x"))
	})
	It("sees through wrappers and shells", func() {
		script := shell.Program([]string{"env", "PATH=.", "sh", "-c", "git push > a"})
		Expect(lastNamed(script, "git").Doubt).To(Equal("PATH is set"))
		Expect(script.Writes).To(ConsistOf(shell.Write{Path: "a", Source: "> a"}))
	})
	It("reports an empty argument vector as unknown", func() { Expect(shell.Program(nil).Unknowns).To(HaveLen(1)) })
})
