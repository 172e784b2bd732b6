package shell_test

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

// The grammar. In a form, CMD is a command, RUN a program with its arguments, WORD an argument, STRING a
// command in single quotes, and NEW a name that is used nowhere else.
var (
	commandForms = []string{
		"RUN", "RUN", "RUN > NEW", "RUN 2>> NEW", "V=WORD RUN", "V=WORD", "export V=WORD", "V=(WORD WORD)", "CMD; CMD", "CMD\nCMD",
		"CMD && CMD", "! RUN || CMD", "{ CMD\n} | { CMD\n}", "( CMD\n)", "{ CMD\n} > NEW", "RUN & wait", "time RUN",
		"if CMD\nthen CMD\nelse CMD\nfi", "for v in WORD b; do CMD\ndone", "while CMD\ndo CMD\nbreak; done",
		"case WORD in a) CMD\n;& *) CMD\n;; esac", "f() { RUN; }; f", "[[ -n WORD ]]", "[ WORD ]", "( trap STRING EXIT )",
		"{ RUN <<NEW\n$(RUN) '$(RUN)' \\$(RUN)\nSAME\n}", "{ RUN <<'NEW'\n$(RUN)\nSAME\n}", "RUN <<< WORD", "{ RUN # RUN \\\nRUN\n}",
		"cd sub && RUN > NEW", "cd sub; RUN > NEW", "cd ..; CMD", "( cd sub || exit; CMD\n)", "command RUN", "( exec RUN )",
	}
	runForms = []string{
		"NAME", "NAME", "NAME WORD", "NAME WORD WORD", "env RUN", "env -u X V=1 RUN", "env -C /workspace/sub RUN", "timeout -s KILL 20 RUN",
		"nice -n 1 RUN", "nohup RUN", "setsid -w RUN", "stdbuf -oL RUN", "flock -s /tmp/lock RUN", "xargs -a /workspace/input NAME",
		"xargs -a /workspace/input -I% NAME %", "find /workspace/input -exec NAME {} +", `find /workspace/input -exec NAME \;`,
		"bash -c STRING", "bash -ec STRING x", "env -S 'nice -n1' RUN",
	}
	wordForms = []string{
		"a", `"a b"`, "'$(NAME)'", `"\$(NAME)"`, "$V", `$'a\'b'`, "{a,b}", "a\r#", "$( CMD\n)", "\"$( CMD\n)\"", "`NAME`", "\"`NAME \\`NAME\\``\"",
		"${U:-$(RUN)}", `"${U:-'$(NAME)'}"`, "${PWD#$(RUN)}", "${PWD/a/$(RUN)}", "$((1 + $(RUN | wc -l)))", "$(cat <(RUN))",
	}
	nameForms = []string{"p%d", "p%d", `"p%d"`, `\p%d`, "p''%d", `$'\x70%d'`, "p\\\n%d", "{p%d,a}", "/workspace/bin/p%d"}
	// hiddenForms run a program in a way that cannot be known.
	hiddenForms = []string{"eval STRING", "echo NAME | bash", "$(echo NAME)", `w='v[$(NAME)]'; ((w))`}
)

// standIns is how many programs there are. Each is used once, so that one that was found cannot cover
// for one that was not.
const standIns = 200

type grammar struct {
	t               *rapid.T
	programs, names int
}

func (g *grammar) pick(forms []string, depth int, leaves int) string {
	if depth <= 0 {
		forms = forms[:leaves]
	}
	// Rapid favors small numbers, and the forms should come up evenly.
	return forms[(rapid.Uint32().Draw(g.t, "form")*2654435761>>8)%uint32(len(forms))]
}

func (g *grammar) fill(form string, depth int) string {
	var b strings.Builder
	var name string
	for form != "" {
		slot := form[:1]
		for _, known := range []string{"CMD", "RUN", "WORD", "STRING", "NAME", "NEW", "SAME"} {
			if strings.HasPrefix(form, known) {
				slot = known
			}
		}
		form = form[len(slot):]
		switch slot {
		case "CMD":
			slot = g.fill(g.pick(commandForms, depth, 4), depth-1)
		case "RUN":
			slot = g.fill(g.pick(runForms, depth, 3), depth-1)
		case "WORD":
			slot = g.fill(g.pick(wordForms, depth, 8), depth-1)
		case "STRING":
			slot = "'" + strings.ReplaceAll(g.fill("CMD", depth-1), "'", `'\''`) + "'"
		case "NAME":
			// In quotes, only the plain spelling keeps the form intact.
			spelling := nameForms[0]
			if !strings.ContainsAny(b.String(), "'`\"") {
				spelling = g.pick(nameForms, 1, 0)
			}
			slot = fmt.Sprintf(spelling, g.programs%standIns)
			g.programs++
		case "NEW":
			g.names++
			name = fmt.Sprint("n", g.names)
			slot = name
		case "SAME":
			slot = name
		}
		b.WriteString(slot)
	}
	return b.String()
}

var generated = rapid.Custom(func(t *rapid.T) string {
	g := grammar{t: t}
	command := g.fill("CMD\nCMD\nCMD", 4)
	if rapid.IntRange(0, 99).Draw(t, "hide") == 42 {
		command += "\n" + g.fill(g.pick(hiddenForms, 1, 0), 1)
	}
	return command
})

var _ = It("has found every program that bash runs, and every file that it writes", func(ctx context.Context) {
	const examples = 200
	files := sandboxtest.Tree{"sub/sub/": "", "input": "a\n", "bin/p": "#!/bin/sh\necho \"${0##*/}\" >> /workspace/ran\n"}
	for i := range standIns {
		files[fmt.Sprint("bin/p", i)] = "-> p"
	}
	dir := files.Create()
	Expect(os.Chmod(dir+"/bin/p", 0o755)).To(Succeed())
	root, err := os.OpenRoot(dir)
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	box := sandbox.New(root, sandboxtest.Tree{}.Create(), sandbox.Config{})

	var unknown, ran, written int
	for seed := range examples {
		command := generated.Example(seed)
		script := shell.Analyze(command)
		if len(script.Unknowns) > 0 {
			GinkgoWriter.Printf("%q\n", script.Unknowns[0])
			unknown++
			continue
		}
		_, err := box.Run(ctx, sandbox.Command{
			Argv:   []string{"env", "PATH=/workspace/bin:/usr/bin:/bin", "bash", sandbox.ScriptPath},
			Script: command, Regions: []workspace.Region{{Path: ".", Access: workspace.Writable}}, Output: &strings.Builder{},
		})
		Expect(err).To(Succeed())
		for name, content := range sandboxtest.Read(dir) {
			if _, old := files[name]; old {
				continue
			}
			Expect(root.Remove(name)).To(Succeed())
			if name != "ran" {
				written++
				Expect(slices.ContainsFunc(script.Writes, func(w shell.Write) bool {
					return w.Path == name || w.Path == "" && strings.HasSuffix(w.Source, path.Base(name))
				})).To(BeTrue(), "seed %d wrote %s:\n%s", seed, name, command)
				continue
			}
			for program := range strings.FieldsSeq(content) {
				ran++
				Expect(needingRules(script)).To(ContainElement(MatchRegexp(`^%s( |$)`, program)), "seed %d:\n%s", seed, command)
			}
		}
	}
	AddReportEntry("coverage", fmt.Sprintf("%d of %d unknown; %d programs ran; %d files written", unknown, examples, ran, written))
	Expect(unknown).To(BeNumerically("<", examples/20))
	Expect(ran).To(BeNumerically(">", 4*examples))
	Expect(written).To(BeNumerically(">", examples/2))
}, SpecTimeout(5*time.Minute))
