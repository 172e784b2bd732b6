package shell_test

import (
	"strings"
	"testing"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

// FuzzAnalyze checks that nothing panics, and that no text after a command hides it.
func FuzzAnalyze(f *testing.F) {
	for _, shape := range shapes {
		f.Add(stretch(shape, 30))
	}
	for _, seed := range []string{
		"a `b \\`c\\``", `env -S 'a b' xargs -I{} sh -c "a {}"`, `declare -ai x=([1]=2) y+=$'\x41'`, `coproc a { b; }; time -v c`,
		`[[ -v a[1] && $b -eq 1 ]]; let a=1; read -ra b`, `for a in {a..c}; do case $a in @(b)) ${c/d/e};; esac; done >&2`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		script := shell.Analyze("first;\n" + text)
		for _, c := range script.Commands {
			c.Use()
			c.OwnArgs()
		}
		if len(script.Unknowns) == 0 && script.Commands[0].Name != "first" {
			t.Errorf("the first command is lost: %+v", script)
		}
	})
}

// FuzzQuoting checks that any text in single quotes is one literal argument, as it is for Program.
func FuzzQuoting(f *testing.F) {
	f.Add("$(a) `b` \\\n'#{c,d}*\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		shell.Program(strings.Fields(text))
		script := shell.Analyze("a '" + strings.ReplaceAll(text, "'", `'\''`) + "'")
		if len(script.Unknowns) == 0 && (len(script.Commands) != 1 || spell(script.Commands[0]) != "a "+text) {
			t.Errorf("%q is read as %+v", text, script)
		}
	})
}
