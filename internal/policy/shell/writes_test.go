package shell_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

var _ = DescribeTable("follows a redirect to each path that it may write",
	func(command string, want ...string) {
		var paths []string
		for _, write := range shell.Analyze(command).Writes {
			paths = append(paths, write.Path)
		}
		Expect(paths).To(ConsistOf(want))
	},
	Entry(nil, `a >b >>c 2>d &>e &>>f >|g <>h >&i {fd}>j`, "b", "c", "d", "e", "f", "g", "h", "i", "j"),
	Entry(nil, `a <b <<<c 2>&1 >&- 3>&2- <&0 >/dev/null >/dev/stdout 2>/dev/stderr >/dev/fd/3 >/tmp/x/y > >(b)`),
	Entry(nil, `> "b c"; { a; } > 'd'; a > {e..e}`, "b c", "d", "e"),
	Entry(nil, `a >"$F" >out/$F >*.txt >~/b >/tmp/$F >/etc/b >../b >/tmp/../etc/b`, ""),
	Entry(nil, `a >b; a >>b; cd . && a >b`, "b"),
	Entry(nil, `a >/workspace/b >out/../c >/tmp/../workspace/d`, "/workspace/b", "out/../c", "/tmp/../workspace/d"),
	Entry(nil, `cd /workspace/out && a > b`, "out/b"),
	Entry(nil, `cd out && cd ../src/ && a > b`, "src/b"),
	Entry(nil, `cd out && a > ../b`, "out/../b"),
	Entry(nil, `cd / && a > workspace/b`, "/workspace/b"),
	Entry(nil, `cd out; a > b`, "out/b", "b"),
	Entry(nil, `cd out || a > b`, "b"),
	Entry(nil, `! cd out || a > b`, "out/b"),
	Entry(nil, `a || cd out && a > b`, "out/b", "b"),
	Entry(nil, `cd out || exit 1; a > b`, "out/b"),
	Entry(nil, `cd out || exit <c; a > b`, "out/b", "b"),
	Entry(nil, `cd out || { a; exit; }; a > b`, "out/b"),
	Entry(nil, `while a; do exit; done; cd out && a > b`, "out/b"),
	Entry(nil, `exit; a > b`, "b"),
	Entry(nil, `if cd out; then a > b; else a > c; fi`, "out/b", "c"),
	Entry(nil, `case x in x) cd out;; y) a > b;; esac; a > c`, "b", "c", "out/c"),
	Entry(nil, `cd out > b`, "b"),
	Entry(nil, `(cd out); cd src | a; cd x & a $(cd y) > b`, "b"),
	Entry(nil, `command cd out && a > b`, "out/b"),
	Entry(nil, `env cd out && a > b`, "b"),
	Entry(nil, `pushd out && a > b && popd && a > c`, "out/b", ""),
	Entry(nil, `cd /tmp; a > b`),
	Entry(nil, `cd /tmp/x; a > b`, "b"),
	Entry(nil, `cd /etc && a > b`, ""),
	Entry(nil, `cd "$D" && a > b > /workspace/c`, "", "/workspace/c"),
	Entry(nil, `cd && a > b`, ""),
	Entry(nil, `cd - && a > b`, ""),
	Entry(nil, `cd -P out && cd .. && a > b`, "b", ""),
	Entry(nil, `CDPATH=x; cd out && a > b`, "out/b", "b", ""),
	Entry(nil, `while a; do a > b; cd out; done`, "b", "out/b", ""),
	Entry(nil, `while a; do (cd out && a > b); done`, "out/b"),
	Entry(nil, `f() { a > b; }; cd out; f`, "b", "out/b", ""),
	Entry(nil, `f() { cd out; }; f; a > b`, "b", "out/b", ""),
	Entry(nil, `cd out && sh -c 'cd x && a > b' && a > c`, "out/x/b", "out/c"),
	Entry(nil, `env -C out sh -c 'a > b'`, "out/b"),
	Entry(nil, `find . -execdir sh -c 'a > b' \;`, ""),
	Entry(nil, `\time -o b a; flock c a`, "b", "c"),
	Entry(nil, `a > /dev/tcp/localhost/1`),
)

var _ = It("gives the text of a redirect", func() {
	Expect(shell.Analyze("cat <<E 2>> 'a b'\nx\nE").Writes).To(ConsistOf(shell.Write{Path: "a b", Source: "2>> 'a b'"}))
})
