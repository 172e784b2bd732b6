//go:build unix

package editor_test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"pgregory.net/rapid"

	"gatehouse.dev/gatehouse/internal/plugin/editor"
	"gatehouse.dev/gatehouse/internal/text"
)

func TestEditor(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Editor")
}

var _ = BeforeSuite(func() {
	Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	Expect(flag.Set("rapid.nofailfile", "true")).To(Succeed())
})

// awkwardText is made of what terminals, YAML and diffs give a meaning to.
var awkwardText = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n", " ", "\t", "\r", "a", "Tool      read_file", "\x1b[2J", "\u202e", "\u0085", "\u2028", "\ufeff", "\uffff", "\U000e0041",
		"\u00a0", "😀", "日本", "#", ": ", "- ", "---", "...", `"`, `\`, "'", "|", "true", "010", "\x00", "\x7f",
	})
	return strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
})

func toJSON(value any) []byte {
	GinkgoHelper()
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return encoded
}

const write = `{"path": "a.txt", "content": "all of the content"}`

var _ = Describe("Edit", func() {
	var temp string
	BeforeEach(func() {
		temp = GinkgoT().TempDir()
		GinkgoT().Setenv("TMPDIR", temp)
	})

	// edit uses a shell script as the editor, and also returns what that printed.
	edit := func(arguments, script string) (edited, printed string, err error) {
		GinkgoT().Setenv("KUBE_EDITOR", "f() { "+script+"; }; f")
		var out strings.Builder
		result, err := editor.Edit(context.Background(), []byte(arguments), genericiooptions.IOStreams{Out: &out})
		return string(result), out.String(), err
	}

	It("offers readable YAML in a private file, keeps numbers exact, and cleans up", func() {
		edited, printed, err := edit(`{"content": "one \n😀\n", "n": 123456789012345678901234567890, "x": 1.10}`, `ls -l "$1"; cat "$1"; echo 'path: no' >>"$1"`)
		Expect(err).NotTo(HaveOccurred())
		Expect(printed).To(And(HavePrefix("-rw-------"), ContainSubstring("content: |\n  one \n  😀\n")))
		Expect(edited).To(Equal(`{"content":"one \n😀\n","n":123456789012345678901234567890,"path":"no","x":1.10}`))
		Expect(os.ReadDir(temp)).To(BeEmpty())
	})

	It("returns any text as it was, and shows the editor nothing hidden", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			texts := rapid.SliceOfN(awkwardText, 10, 10).Draw(t, "texts")
			arguments := map[string]any{"text": texts[0], "list": []any{texts, map[string]any{texts[1]: texts[2]}, nil, []any{}}}
			edited, printed, err := edit(string(toJSON(arguments)), `cat "$1"; echo 'added: true' >>"$1"`)
			arguments["added"] = true
			if err != nil || edited != string(toJSON(arguments)) || text.Escape(printed) != printed {
				t.Fatalf("%q became %s, %v", printed, edited, err)
			}
		})
	})

	DescribeTable("tells when the edit is cancelled", func(script string, want error) {
		_, _, err := edit(write, script)
		Expect(err).To(MatchError(want))
		Expect(os.ReadDir(temp)).To(BeEmpty())
	},
		Entry("untouched", ":", editor.ErrUnchanged),
		Entry("only a comment added", `echo '# hm' >>"$1"`, editor.ErrUnchanged),
		Entry("emptied", `: >"$1"`, editor.ErrEmptied),
		Entry("only a comment left", `echo '# hm' >"$1"`, editor.ErrEmptied),
	)

	DescribeTable("reads a file that the editor saved with a byte order mark", func(saved string) {
		edited, _, err := edit(`{}`, `printf '`+saved+`' >"$1"`)
		Expect(err).NotTo(HaveOccurred())
		Expect(edited).To(Equal(`{"a":1}`))
	}, Entry("UTF-8", `\357\273\277a: 1\r\n`), Entry("UTF-16", `\377\376a\000:\000 \0001\000`))

	It("opens a broken edit again, with the reason", func() {
		edited, printed, err := edit(`{}`, `if grep Error "$1"; then echo ']' >>"$1"; else echo 'a: [1' >"$1"; fi`)
		Expect(err).NotTo(HaveOccurred())
		Expect(printed).To(HavePrefix("# Error: yaml: line"))
		Expect(edited).To(Equal(`{"a":[1]}`))
	})

	DescribeTable("keeps an edit that cannot be used", func(saved, then, reason string) {
		_, _, err := edit(write, `printf '`+saved+`' >"$1"; `+then)
		kept, _ := filepath.Glob(temp + "/*/*")
		Expect(kept).To(HaveLen(1))
		Expect(err).To(MatchError(And(ContainSubstring(reason), HaveSuffix("kept in "+kept[0]))))
	},
		Entry("a key twice", `a: 1\na: 2`, ":", "given twice"),
		Entry("not a mapping", `[1]`, ":", "must be a mapping"),
		Entry("two documents", `a: 1\n---\nb: 2`, ":", "more than one document"),
		Entry("an ambiguous number", `a: 0644`, ":", "put it in quotes"),
		Entry("an alias", `a: &x [*x]`, ":", "aliases"),
		Entry("an editor that fails", `a: 1`, "false", "KUBE_EDITOR"),
	)
})
