package forge_test

import (
	"context"
	"math/rand/v2"
	"strings"

	"code.gitea.io/sdk/gitea"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/forge/giteatest"
	"gatehouse.dev/gatehouse/internal/agent/publish/provenance"
)

// These specs are here to share the suite's Gitea.
var _ = Describe("The model's text, on a real Gitea,", Ordered, func() {
	const (
		org    = giteatest.Org
		active = `<(a|img|video|details|input|table|hr|iframe)\b|class="[^"]*(mention|math|mermaid|forged)`
	)
	var (
		repo  *giteatest.Repository
		lines []string
	)
	facts := provenance.Facts{Namespace: "team", Run: "bump", Creator: "x` @maintainer\ncloses #1 ", Policies: []string{"fixes #1"}}
	render := func(markdown string) string {
		return giteatest.Must(realGitea.API.RenderMarkup(gitea.MarkupOption{Mode: "comment", Text: markdown, Context: "/gitea/" + org + "/" + repo.Name}))
	}
	BeforeAll(func() {
		repo = realGitea.NewRepository()
		lines = []string{
			"Closes #1", "fixes " + org + "/" + repo.Name + "#1", "resolves " + strings.TrimSuffix(repo.URL, ".git") + "/issues/1 now", "`closes #1 `",
			"cc @maintainer", "&#64;maintainer", `\@maintainer`, "_@maintainer_", "me@example.com", "www.example.com", ":gitea:",
			"![x](https://example.com/x.png)", "<img src=x>", "[x](y)", "[[page]]", "[x]: y", "<details>", "<!-- x -->", "- [x] done", "$x$", `\(x\)`,
			"a | b\n--|--\n`c|` `<img src=x>`", "# `<img src=x> {a=\"`\"}", "# x {.forged}", "[`x]: y \"`\"", "```mermaid\nx\n```", "- ```\n<img src=x>", "\n---\n",
		}
	})

	It("renders with no mention, image or link", func() {
		Expect(render(strings.Join(lines, "\n\n"))).To(And(ContainSubstring("<img"), MatchRegexp(`<a [^>]*>@maintainer`)))
		Expect(render(provenance.Description(strings.Join(lines, "\n\n"), facts))).NotTo(MatchRegexp(active))

		pieces := append([]string{"`", "``", "```", "~~~", `\`, "\n", "\n", "\n\n", " ", "    ", "\t", "- ", "1. ", "> ", "|", "*", "$$", "`<img src=x>`"}, lines...)
		random := rand.New(rand.NewPCG(1, 2))
		for range 40 {
			var text string
			for range 30 {
				text += pieces[random.IntN(len(pieces))]
			}
			Expect(render(provenance.Description(text, facts))).NotTo(MatchRegexp(active), "%q", text)
		}
	})

	It("keeps its lists and code", func() {
		Expect(render(provenance.Description("- **one** `a<b>`\n\n```\nx[i](y)\n```", facts))).
			To(MatchRegexp(`(?s)<li><strong>one</strong> <code>a&lt;b&gt;</code></li>.*<pre.*x\[i\]\(y\).*</blockquote>\s*<h3[^>]*>Provenance`))
	})

	It("closes and references no issue, also when a squash merge copies it", func(ctx context.Context) {
		for _, title := range []string{"Stays open", "Is closed by a person"} {
			giteatest.Must(realGitea.API.CreateIssue(org, repo.Name, gitea.CreateIssueOption{Title: title}))
		}
		title, description := "WIP: closes #1", strings.Join(lines, "\n\n")
		message := provenance.CommitMessage(title, description, facts)
		repo.Branch(branch)
		repo.AddFile(branch, "new.txt", "new", message)
		client := must(forge.New(configOf(onTea, repo.URL, realGitea.Transport, secret{"token": realGitea.Token()})))
		pr := must(client.Create(ctx, forge.Proposal{Base: "main", Branch: branch, Title: provenance.Title(title), Description: provenance.Description(description, facts)}))
		Expect(pr.Draft).To(BeFalse())

		// Once the person's own line has closed the second issue, Gitea has read all that comes before it.
		repo.Merge(pr.Number, gitea.MergePullRequestOption{Style: gitea.MergeStyleSquash, Title: pr.Title, Message: pr.Description + "\n\n" + message + "\nCloses #2"})
		stateOf := func(number int64) gitea.StateType {
			return giteatest.Must(realGitea.API.GetIssue(org, repo.Name, number)).State
		}
		Eventually(stateOf, "1m", "100ms").WithArguments(int64(2)).Should(Equal(gitea.StateClosed))
		Expect(stateOf(1)).To(Equal(gitea.StateOpen))
		Expect(giteatest.Must(realGitea.API.ListIssueTimeline(org, repo.Name, 1, gitea.ListIssueCommentOptions{}))).To(BeEmpty())
	})
})
