package forge_test

import (
	"context"
	"net/http"
	"strings"

	"code.gitea.io/sdk/gitea"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/forge/forgetest"
	"gatehouse.dev/gatehouse/internal/agent/forge/giteatest"
)

const branch = "gatehouse/team/bump"

// hosted is a repository with the branches main, other and branch, and what its maintainers can do to it.
type hosted struct {
	url, commit, token, readToken string
	transport                     http.RoundTripper

	close, merge func(number int64)
	openFromFork func()
	archive      func()
	createLabel  func(name string)
	labelsOf     func(number int64) []string
}

func onStandIn(s *forgetest.Server) hosted {
	s.With(func(s *forgetest.State) { s.Branches[branch], s.Branches["other"] = "c0ffee", "decade" })
	return hosted{
		url: s.URL, commit: "c0ffee", token: s.Token, readToken: s.ReadToken, transport: s.Transport,
		close:       func(n int64) { s.With(func(s *forgetest.State) { s.PullRequests[n-1].Closed = true }) },
		merge:       func(n int64) { s.With(func(s *forgetest.State) { s.PullRequests[n-1].Merged = true }) },
		archive:     func() { s.With(func(s *forgetest.State) { s.Archived = true }) },
		createLabel: func(name string) { s.With(func(s *forgetest.State) { s.Labels = append(s.Labels, name) }) },
		openFromFork: func() {
			s.With(func(s *forgetest.State) {
				s.PullRequests = append(s.PullRequests, &forgetest.PullRequest{Base: "main", Branch: branch, FromFork: true})
			})
		},
		labelsOf: func(n int64) (labels []string) {
			s.With(func(s *forgetest.State) { labels = s.PullRequests[n-1].Labels })
			return labels
		},
	}
}

func onGitea() hosted {
	const org = giteatest.Org
	api, repo := realGitea.API, realGitea.NewRepository()
	repo.Branch(branch)
	commit := repo.AddFile(branch, "new.txt", "new", "Add a file")
	giteatest.Must(api.CreateBranch(org, repo.Name, gitea.CreateBranchOption{BranchName: "other", OldBranchName: branch}))
	return hosted{
		url: repo.URL, commit: commit, token: realGitea.Token(), readToken: realGitea.Token("read:repository"), transport: realGitea.Transport,
		close: repo.Close,
		merge: func(n int64) {
			repo.Merge(n, gitea.MergePullRequestOption{Style: gitea.MergeStyleMerge, DeleteBranchAfterMerge: new(true)})
		},
		archive: func() { giteatest.Must(api.EditRepo(org, repo.Name, gitea.EditRepoOption{Archived: new(true)})) },
		createLabel: func(name string) {
			if strings.HasPrefix(name, "shared") {
				giteatest.Must(api.CreateOrgLabel(org, gitea.CreateOrgLabelOption{Name: name, Color: "#00aabb"}))
				return
			}
			giteatest.Must(api.CreateLabel(org, repo.Name, gitea.CreateLabelOption{Name: name, Color: "#00aabb"}))
		},
		openFromFork: func() {
			giteatest.Must(api.CreateFork(org, repo.Name, gitea.CreateForkOption{}))
			giteatest.Must(api.CreatePullRequest(org, repo.Name, gitea.CreatePullRequestOption{Base: "main", Head: giteatest.User + ":" + branch, Title: "Fork"}))
		},
		labelsOf: func(n int64) (labels []string) {
			for _, label := range giteatest.Must(api.GetPullRequest(org, repo.Name, n)).Labels {
				labels = append(labels, label.Name)
			}
			return labels
		},
	}
}

// The specs share a repository, as making one in Gitea takes a second.
var _ = DescribeTableSubtree("A client", func(kind v1alpha1.Forge, host func() hosted) {
	Describe("of one repository", Ordered, func() {
		var (
			repo   hosted
			client forge.Client
			opened forge.PullRequest
		)
		proposal := forge.Proposal{Base: "main", Branch: branch, Title: "Bump it", Description: "Because.", Draft: true}
		clientOf := func(url, token string) forge.Client {
			return must(forge.New(configOf(kind, url, repo.transport, secret{"token": token})))
		}
		BeforeAll(func() {
			repo = host()
			client = clientOf(repo.url, repo.token+"\n")
		})

		It("finds no pull request of a fork or of another branch", func(ctx context.Context) {
			repo.openFromFork()
			must(client.Create(ctx, forge.Proposal{Base: "main", Branch: "other", Title: "Other"}))
			Expect(client.Find(ctx, branch)).To(BeEmpty())
		})

		It("gives git the token", func(ctx context.Context) {
			username, password, err := client.GitCredential(ctx)
			Expect(err).To(Succeed())
			Expect(username).NotTo(BeEmpty())
			Expect(password).To(Equal(repo.token))
		})

		It("says what a credential lacks", func(ctx context.Context) {
			Expect(errorOf(clientOf(repo.url, "wrong-token").Find(ctx, branch))).To(failWith(forge.CredentialRefused, `put a valid one in the Secret "forge"`))
			Expect(errorOf(clientOf(repo.url, repo.readToken).Create(ctx, proposal))).To(failWith(forge.CredentialRefused, "lacks a right"))
			unseen := clientOf(strings.TrimSuffix(repo.url, ".git")+"-unseen", repo.token)
			Expect(errorOf(unseen.Find(ctx, branch))).To(failWith(forge.CredentialRefused, "shows no repository"))
		})

		It("does not wait for a base that is not there", func(ctx context.Context) {
			Expect(errorOf(client.Create(ctx, forge.Proposal{Base: "gone", Branch: branch, Title: "T"}))).To(failWith(forge.Refused, "outputs.pullRequest.base"))
		})

		It("opens one pull request, and finds it", func(ctx context.Context) {
			opened = must(client.Create(ctx, proposal))
			Expect(opened.URL).To(MatchRegexp(`^https://.*/3$`))
			Expect(opened).To(Equal(forge.PullRequest{
				Number: 3, URL: opened.URL, State: forge.Open, Base: "main", Commit: repo.commit, Title: "Bump it", Description: "Because.", Draft: true,
			}))
			Expect(errorOf(client.Create(ctx, proposal))).To(failWith(forge.Exists, "already has"))
			Expect(client.Find(ctx, branch)).To(HaveExactElements(opened))
		})

		It("updates it, and keeps it a draft", func(ctx context.Context) {
			want := opened
			want.Title, want.Description = "Bump it more", "More."
			Expect(client.Update(ctx, opened, want.Title, want.Description)).To(Equal(want))
			Expect(client.Find(ctx, branch)).To(HaveExactElements(want))
		})

		It("adds the labels that exist, and names the others", func(ctx context.Context) {
			for _, name := range []string{"a", "b", "c", "d", "shared", "needs review"} {
				repo.createLabel(name)
			}
			Expect(client.AddLabels(ctx, opened.Number, []string{"a"})).To(BeEmpty())
			for range 2 {
				Expect(client.AddLabels(ctx, opened.Number, []string{"Needs Review", "typo", "shared"})).To(HaveExactElements("typo"))
			}
			Expect(repo.labelsOf(opened.Number)).To(ConsistOf("a", "needs review", "shared"))
		})

		It("lists closed and merged ones over several pages, the newest first", func(ctx context.Context) {
			for range 3 {
				repo.close(opened.Number)
				opened = must(client.Create(ctx, forge.Proposal{Base: "main", Branch: branch, Title: "Again"}))
			}
			Expect(opened.Draft).To(BeFalse())
			repo.merge(opened.Number)
			is := func(number int64, state forge.State) OmegaMatcher {
				return And(HaveField("Number", number), HaveField("State", state))
			}
			Expect(client.Find(ctx, branch)).To(HaveExactElements(is(6, forge.Merged), is(5, forge.Closed), is(4, forge.Closed), is(3, forge.Closed)))
		})

		It("does not wait for an archived repository", func(ctx context.Context) {
			repo.archive()
			Expect(errorOf(client.Create(ctx, proposal))).To(failWith(forge.Refused, "is archived"))
		})
	})
},
	Entry("on GitHub", v1alpha1.ForgeGitHub, func() hosted { return onStandIn(forgetest.GitHub(&appKey().PublicKey)) }),
	Entry("on GitLab", v1alpha1.ForgeGitLab, func() hosted { return onStandIn(forgetest.GitLab()) }),
	Entry("on Gitea", v1alpha1.ForgeGitea, onGitea),
)
