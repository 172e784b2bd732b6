package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"gatehouse.dev/gatehouse/internal/plugin/manifest"
)

func TestManifest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manifest")
}

const (
	head   = "apiVersion: gatehouse.dev/v1alpha1\nkind: ToolPolicy\nmetadata: {name: p}\n"
	clean  = head + "spec:\n  note: |\n    é\n    a/b\n"
	body   = `"metadata": {"name": "p"}, "spec": {"note": "é\na\/b\n"}`
	asJSON = `{"apiVersion": "gatehouse.dev/v1alpha1", "kind": "ToolPolicy", ` + body + `}`
	other  = "apiVersion: v1\nkind: ConfigMap\n"
)

func read(content string) ([]manifest.Policy, error) {
	return manifest.Read([]string{"-"}, strings.NewReader(content))
}

func utf16(order unicode.Endianness, s string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
	return encoded
}

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

func bomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := range 80 {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}

var _ = Describe("Reading policies", func() {
	DescribeTable("gives the same policy for",
		func(content string) {
			Expect(read(content)).To(HaveExactElements(And(
				HaveField("JSON", MatchJSON(asJSON)), HaveField("Kind", "ToolPolicy"), HaveField("Name", "p"), HaveField("File", "standard input"))))
		},
		Entry("a clean file", clean),
		Entry("CRLF", crlf("---\n"+clean+"---\n")),
		Entry("a byte order mark", "\uFEFF---\n"+clean),
		Entry("joined files with byte order marks", "\uFEFF"+other+"---\n\uFEFF"+clean),
		Entry("UTF-16LE", utf16(unicode.LittleEndian, crlf(clean))),
		Entry("UTF-16BE JSON", utf16(unicode.BigEndian, asJSON)),
		Entry("comments and empty documents", "# a\n---\n--- # b\nnull\n---\n"+clean+"...\n---\n# c"),
		Entry("other kinds", other+"---\napiVersion: gatehouse.dev/v1alpha1\nkind: AgentRun\n---\n"+clean+
			"---\napiVersion: example.com/v1\nkind: PoolPolicy\n---\n- op: add\n---\nregion: eu\n---\nkind: List\nitems: []"),
		Entry("JSON with tabs", "\t"+strings.ReplaceAll(asJSON, ", ", ",\n\t")),
		Entry("a series of JSON objects", `{"kind": "Pod"}`+"\n"+asJSON+"\n"),
		Entry("JSON among YAML", other+"---\n"+asJSON),
		Entry("a List", `{"apiVersion": "v1", "kind": "List", "items": [{"kind": "Pod"}, `+asJSON+`]}`),
		Entry("a ToolPolicyList", `{"apiVersion": "gatehouse.dev/v1alpha1", "kind": "ToolPolicyList", "items": [{`+body+`}]}`),
	)

	DescribeTable("means what kubectl means by",
		func(spec, want string) {
			Expect(read(head + "spec: " + spec)).To(HaveExactElements(HaveField("JSON", WithTransform(
				func(raw []byte) string { return string(raw) }, ContainSubstring(`"spec":`+want)))))
		},
		Entry("scalars", "[yes, off, 'no', 010, 1.0, 2026-01-02, ~, 9007199254740993]", `[true,false,"no",8,1,"2026-01-02",null,9007199254740993]`),
		Entry("a bare key", "\n  inside:\n", `{"inside":null}`),
		Entry("anchors and merges", "[&r {a: 1, b: 2}, *r, {c: 4, <<: *r, b: 3}]", `[{"a":1,"b":2},{"a":1,"b":2},{"a":1,"b":3,"c":4}]`),
	)

	DescribeTable("refuses",
		func(content, message string) {
			Expect(read(content)).Error().To(MatchError(And(HavePrefix("standard input: "), ContainSubstring(message))))
		},
		Entry("a duplicate key", other+"---\n"+head+"spec:\n  a: 1\n  'a': 2", `line 9: duplicate key "a", first given on line 8`),
		Entry("a duplicate key in JSON", "{\"a\": [{\n\"b\": 1,\n\"\\u0062\": 2}]}", `line 3: duplicate key "b", first given on line 2`),
		Entry("a missing separator", clean+other, `duplicate key "apiVersion"`),
		Entry("a document after an end marker", other+"...\n"+clean, "line"),
		Entry("text after a separator", "--- {a: 1}", "line 1: kubectl takes nothing"),
		Entry("bad syntax", other+"---\na: 1\n b: c", "line 5: mapping values"),
		Entry("a list that is not closed", "a: [b, c\nd: e", "did not find expected"),
		Entry("JSON that is cut off", asJSON[:60], "line 1"),
		Entry("a merge that would replace a key", "- &r {a: 1}\n- a: 2\n  <<: [*r]", `line 3: kubectl would let this merge replace the key "a"`),
		Entry("an alias bomb", bomb(), "aliases add more than"),
		Entry("many aliases of a long text", "- &a "+strings.Repeat("x", 1<<20)+strings.Repeat("\n- *a", 20), "aliases add more than"),
		Entry("an alias of itself", "&a [*a]", "inside its own anchor"),
		Entry("bytes that are not text", "a: \xff", "line 1 is not UTF-8; save the file as UTF-8"),
		Entry("a misspelt kind", strings.Replace(clean, "ToolPolicy", "ToolPolcy", 1), `did you mean "ToolPolicy"?`),
		Entry("a near kind with no apiVersion", "kind: ClusterToolPolicies", `did you mean "ClusterToolPolicy"?`),
		Entry("a missing kind", "apiVersion: gatehouse.dev/v1alpha1", "use one of ToolPolicy"),
		Entry("a wrong version", strings.Replace(clean, "v1alpha1", "v1", 1), "use gatehouse.dev/v1alpha1"),
		Entry("a wrong group in a list", "kind: List\nitems: [{kind: ToolPolicy, apiVersion: example.com/v1}]", "items[0]: apiVersion"),
		Entry("a list without items", "kind: List\nitem: []", "items: a List must have"),
		Entry("a bare array", "- {apiVersion: gatehouse.dev/v1alpha1, kind: ToolPolicy}", "no bare list"),
	)

	DescribeTable("names a mistake and its line, and reads the file once that is corrected",
		func(spec, message, mistake, corrected string) {
			// The block of text holds the same mistakes, which are harmless there.
			content := other + "---\n" + head + "spec:\n  note: |\n    - **/a: b: c\n    \td\n" + spec + "\n"
			Expect(read(content)).Error().To(MatchError(ContainSubstring(message)))
			Expect(read(strings.Replace(content, mistake, corrected, 1))).To(HaveLen(1))
		},
		Entry(nil, "  a: 1\n```", "line 12: this is the fence of a Markdown code block", "```", ""),
		Entry(nil, "  a:\n\tb: 1", "line 12: it is indented with a tab", "\tb", "    b"),
		Entry(nil, "  a:\n  - x\n  \t- b", "line 13: it is indented with a tab", "\t- b", "- b"),
		Entry(nil, "  a:\n\u00a0\u00a0\u00a0 b: 1", "line 12: a no-break space", "\u00a0\u00a0\u00a0", "   "),
		Entry(nil, "  a:\u00a0b\n  c: d", "line 11: a no-break space", "\u00a0", " "),
		Entry(nil, "  a:\n  -\u00a0b", "line 12: a no-break space", "\u00a0", " "),
		Entry(nil, "  a:\n  - **/.env # keys", `line 12: YAML takes a leading "*" for an alias; put the text in quotes: "**/.env"`, "**/.env", `"**/.env"`),
		Entry(nil, "  a: [.env, *.pem]", `line 11: YAML takes a leading "*" for an alias; put the text in quotes: "*.pem"`, "*.pem", `"*.pem"`),
		Entry(nil, "  a:\n  - b\n  -.env", "line 13: a list item lacks the space", "-.env", "- .env"),
		Entry(nil, "  a:\n  - *secret", `line 12: YAML takes a leading "*"`, "*secret", `"*secret"`),
		Entry(nil, "  a:\n  - !**/.env.example", `line 12: YAML takes a leading "!" for a tag; put the text in quotes: "!**/.env.example"`, "!**/.env.example", `"!**/.env.example"`),
		Entry(nil, "  a: [b, !.env.example]", `line 11: YAML takes a leading "!" for a tag; put the text in quotes: "!.env.example"`, "!.env.example", `"!.env.example"`),
		Entry(nil, "  when: ! has(args.a)", `in quotes: "! has(args.a)"`, "! has(args.a)", `"! has(args.a)"`),
		Entry(nil, "  a:\n  - {src,lib}/keys", `line 12: YAML takes brackets and braces for a list or a mapping; put the text in quotes: "{src,lib}/keys"`, "{src,lib}/keys", `"{src,lib}/keys"`),
		Entry(nil, "  a: [app/[locale]]", `in quotes: "app/[locale]"`, "app/[locale]", `"app/[locale]"`),
		Entry(nil, "  a: [keys/*.{pem,key}]", `in quotes: "keys/*.{pem,key}"`, "keys/*.{pem,key}", `"keys/*.{pem,key}"`),
		Entry(nil, "  message: Stop: ask first", `line 11: YAML takes ": " for the end of a key; put the text in quotes: "Stop: ask first"`, "Stop: ask first", `"Stop: ask first"`),
		Entry(nil, "  a: {b: c, message: Stop: ask}", `in quotes: "Stop: ask"`, "Stop: ask", `"Stop: ask"`),
		Entry(nil, `  a: ["keys\prod"]`, "line 11: in double quotes a backslash starts an escape", `\p`, "/p"),
		Entry(nil, "  a:\n  - Makefile\n    - LICENSE", "line 13: this list item is indented too far", "    - LICENSE", "  - LICENSE"),
	)

	It("accepts other tools' tags, and knows the line of a field", func() {
		policies, err := read("a: !Ref b\n---\n" + head + "spec:\n  a:\n  - b\n  - {c: d}\n")
		Expect(policies, err).To(HaveLen(1))
		Expect(policies[0].Line("spec.a[1].c")).To(Equal(9))
		Expect(policies[0].Line("spec.b")).To(BeZero())
	})

	It("reads a directory's manifests once each, and not its subdirectories", func() {
		dir := GinkgoT().TempDir()
		Expect(os.Mkdir(filepath.Join(dir, "sub"), 0o755)).To(Succeed())
		for _, name := range []string{"a.yaml", "b.json", "c.yml", "README.md", "sub/d.yaml"} {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(asJSON), 0o644)).To(Succeed())
		}
		from := func(name string) OmegaMatcher { return HaveField("File", filepath.Join(dir, name)) }
		Expect(manifest.Read([]string{filepath.Join(dir, "c.yml"), dir}, nil)).To(HaveExactElements(from("c.yml"), from("a.yaml"), from("b.json")))
		Expect(manifest.Read([]string{filepath.Join(dir, "none")}, nil)).Error().To(MatchError(os.ErrNotExist))
	})

	It("reads a single object", func() {
		Expect(manifest.ReadObject("-", strings.NewReader("a: [1]"))).To(MatchJSON(`{"a": [1]}`))
		for _, content := range []string{"", "[1]", "a: 1\n---\nb: 2"} {
			Expect(manifest.ReadObject("-", strings.NewReader(content))).Error().To(MatchError(ContainSubstring("exactly one")))
		}
	})
})
