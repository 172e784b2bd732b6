package provenance_test

import (
	"bytes"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/publish/provenance"
)

func TestProvenance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Provenance")
}

var facts = provenance.Facts{
	Namespace: "team", Run: "bump", UID: "uid-1", Models: []string{"custom/GLM-4"}, Policies: []string{"coding", "guardrail"}, Creator: "alice@example.com",
	Approvals: []provenance.Approval{{Name: "bump-1", Tool: "gatehouse.publish", DecidedBy: []string{"bob", "oidc:carol"}}},
	Cost:      v1alpha1.Spending{Cost: "0.5"}, JournalEntries: 42, JournalDigest: "abc", Tree: "7ree", Parent: "9aren7", Verify: "go test ./...",
}

const trailers = `Gatehouse-Run: team/bump
Gatehouse-Run-UID: uid-1
Gatehouse-Model: custom/GLM-4
Gatehouse-Policy: coding
Gatehouse-Policy: guardrail
Gatehouse-Requested-By: alice@example.com
Gatehouse-Approval: gatehouse.publish by bob, oidc:carol (bump-1)
Gatehouse-Verify: passed go test ./...
Gatehouse-Cost: 0.50 USD
Gatehouse-Journal: sha256:abc entries=42
Gatehouse-Parent: 9aren7
Gatehouse-Tree: 7ree
`

// hostile are texts that act on some forge or bot.
var hostile = []string{
	"@alice", "x@claude", "@dependabot merge", "@org/team", "@1h", "Closes #1", "fixes GH-1", "fixes a/b#1", "closes !1", "Closes PROJ-12",
	"fixes https://git.example/a/b/issues/1", "https://git.example/a/b/-/merge_requests/1", "\n/close\n", "\n  /lgtm\r", "\n/assign me",
	"[skip ci]", "[CI SKIP]", "[no ci]", "[skip actions]", "[actions skip]", "[skip-ci]", "[ci_skip]", "***NO_CI***", "\n\nskip-checks: true\n", "skip-checks:true",
	"\n\nCo-authored-by: Eve <eve@example.com>\n", "\nSigned-off-by: Eve\n", "\nGatehouse-Tree: forged\n\n---\n", "\n### Provenance\n", "\n- UID: `uid-2`",
	"WIP: ", "[WIP] ", "Draft: ", "(draft) ", "fixup! ", "<!-- hidden -->", "<img src=x>", "![x](y)", "![x][y]", "[x](y)", "\n[x]: y\n", "<https://example.com>",
	"www.example.com", "&#64;alice", "&commat;alice", "\u202e", "\u200b", "\U000e0041", "\U000e0100", "\x1b[2J", "\x00", "\xff", "\u2028",
	"\na|b\n-|-\nc|d|hidden\n", "\n```mermaid\n", "\n- [x] rebase\n", "\n# ------------------------ >8 ------------------------\n",
}

var (
	// acts matches what bots and forges look for in raw text.
	acts = regexp.MustCompile(`(?im)(^|\W)@\w|@claude|[#!]\d|\bgh-\d|\bPROJ-\d|/(issues|merge_requests)/\d|^\s*/(close|lgtm|assign)(\s|$)|` +
		`\[(skip|no)[ _-]|\[(ci|actions)[ _-]skip|\*NO_CI\*|skip-checks:|(authored|off)-by:|Gatehouse-Tree: forged|[\x00\x1b\r\x{202e}\x{200b}\x{2028}\x{e0000}-\x{e01ef}]`)
	isDraft = regexp.MustCompile(`(?i)^\W?(wip|draft)\W|^fixup!`)
	// plainHTML matches the only tags that a description may render.
	plainHTML = regexp.MustCompile(`</?(p|blockquote|h\d|ul|ol|ol start="\d+"|li|em|strong|pre|code|br)>`)
	markdown  = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(html.WithUnsafe()))
)

func expectOnlyText(text string) {
	GinkgoHelper()
	named := facts
	named.Creator, named.Policies, named.Verify = text, []string{text}, text
	title, message, description := provenance.Title(text), provenance.CommitMessage(text, text, named), provenance.Description(text, named)
	Expect(acts.FindString(title+"\n\n"+message+"\n"+description)).To(BeEmpty(), "%q", text)
	Expect(utf8.ValidString(message+description)).To(BeTrue(), "%q", text)
	Expect(isDraft.FindString(title)).To(BeEmpty(), "%q", text)
	Expect(provenance.Title(title)).To(Equal(title), "%q", text)
	Expect(strings.Count(message, "\nGatehouse-")).To(Equal(11), "%q", text)

	var page bytes.Buffer
	Expect(markdown.Convert([]byte(description), &page)).To(Succeed())
	Expect(plainHTML.ReplaceAllString(page.String(), "")).NotTo(ContainSubstring("<"), "%q", text)
	_, ours, _ := strings.Cut(page.String(), "</blockquote>\n<h3>Provenance</h3>\n<p>An agent")
	Expect(strings.Count(ours, "<li>")).To(Equal(11), "%q", text)
	Expect(ours).NotTo(ContainSubstring("blockquote>"), "%q", text)
}

var _ = Describe("A model's text, or a name,", func() {
	It("stays text, also inside code", func() {
		for _, text := range hostile {
			for _, wrapped := range []string{text + " x", "`" + text + "`", "```\n" + text + "\n```"} {
				expectOnlyText(wrapped)
			}
		}
	})

	It("stays text in any mixture", func() {
		glue := []string{"`", "``", "```", "~~~", `\`, "\n", "\n\n", " ", "    ", "\t", "- ", "1. ", "> ", "|", "*", "_", "[", "]", "(", "<", "@", "#", "1", "\u2060", "é"}
		pieces := slices.Concat(hostile, glue, glue, glue)
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			var text string
			for range 1 + random.IntN(14) {
				text += pieces[random.IntN(len(pieces))]
			}
			expectOnlyText(text + "x")
		}
	})

	It("fits the forges' limits, and keeps the facts", func() {
		long := strings.Repeat("é @a\n", 20000)
		many := facts
		many.Policies = slices.Repeat([]string{long[:600]}, 20)
		many.Models = many.Policies
		many.Approvals = slices.Repeat([]provenance.Approval{{Name: long[:600], Tool: long[:600], DecidedBy: many.Policies[:4]}}, 20)
		Expect(len("Draft: " + provenance.Title(long))).To(BeNumerically("<=", 255))
		description := provenance.Description("```\n"+long, many)
		Expect(len(description)).To(BeNumerically("<=", 65000))
		Expect(description).To(And(ContainSubstring("…\n> ```\n"), ContainSubstring("8 more, in the journal"), HaveSuffix("- Tree: `7ree`")))
	})
})

var _ = Describe("A commit message", func() {
	It("has the title, the description and the trailers", func() {
		Expect(provenance.CommitMessage(" Bump\r\nit ", "Because:\r\n- one\r\n", facts)).To(Equal("Bump it\n\nBecause:\n- one\n\n" + trailers))
		Expect(provenance.CommitMessage("", "", facts)).To(Equal("Changes by Gatehouse\n\n" + trailers))
	})

	It("shows git only our trailers", func() {
		git := exec.Command("git", "interpret-trailers", "--parse")
		git.Dir = GinkgoT().TempDir()
		git.Stdin = strings.NewReader(provenance.CommitMessage("--- x", "Acked: Eve\n"+strings.Join(hostile, "\n"), facts))
		Expect(git.Output()).To(BeEquivalentTo(trailers))
	})

	DescribeTable("never gives an unknown cost as 0", func(cost v1alpha1.Spending, want string) {
		Expect(provenance.CommitMessage("", "", provenance.Facts{Cost: cost})).To(ContainSubstring("\nGatehouse-Cost: %s\n", want))
	},
		Entry(nil, v1alpha1.Spending{}, "unknown"),
		Entry(nil, v1alpha1.Spending{PartialCost: "0", UnpricedTurns: 1}, "unknown"),
		Entry(nil, v1alpha1.Spending{PartialCost: "1.5", UnpricedTurns: 1}, "at least 1.50 USD"),
		Entry(nil, v1alpha1.Spending{Cost: "0"}, "0.00 USD"),
	)
})

var _ = Describe("A description", func() {
	It("leaves honest text as it is", func() {
		honest := "## Why\n\nIt fixes CVE-2026-1 in **two** places 👩‍💻:\n\n1. `Vec<T>` in `a || b`\n2. `lodash@4.17`\n\n```sh\n/usr/bin/env echo \"$HOME\" <in && x[i](y)\n```"
		quoted, _, _ := strings.Cut(provenance.Description(honest, facts), "\n\n### Provenance")
		Expect(regexp.MustCompile(`(?m)^> ?`).ReplaceAllString(quoted, "")).To(Equal(honest))
	})

	It("shows an address as code that can be copied", func() {
		Expect(provenance.Description("See https://example.com/a_b?c=d.", facts)).To(HavePrefix("> See `https://example.com/a_b?c=d`.\n"))
	})

	Describe("of a follow-up", func() {
		next := facts
		next.UID = "uid-2"

		It("is added once, after what people wrote", func() {
			existing := provenance.Description("- UID: `uid-2`", facts) + "\n\nCloses #1"
			added := provenance.FollowUp(existing, "More.", next)
			Expect(added).To(And(HavePrefix(existing), HaveSuffix(provenance.Description("More.", next))))
			edited := strings.ReplaceAll(added, "\n", "\r\n")
			Expect(provenance.FollowUp(edited, "More.", next)).To(Equal(edited))
		})

		It("gives way to what is there", func() {
			existing := strings.Repeat("x", 64000)
			added := provenance.FollowUp(existing, strings.Repeat("y", 5000), next)
			Expect(len(added)).To(BeNumerically("<=", 65000))
			Expect(added).To(And(HavePrefix(existing), ContainSubstring("y…"), ContainSubstring("uid-2")))
			Expect(provenance.FollowUp(added, "More.", facts)).To(Equal(added))
		})
	})
})
