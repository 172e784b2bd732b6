package giteatest

import (
	"encoding/base64"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Repository is a private repository of Org.
type Repository struct {
	// Name is without the owner, and URL is the address to clone.
	Name, URL string

	api *gitea.Client
}

// NewRepository makes a repository whose branch main has a README.md.
func (s *Server) NewRepository() *Repository {
	ginkgo.GinkgoHelper()
	name := randomName()
	Must(s.API.CreateOrgRepo(Org, gitea.CreateRepoOption{Name: name, Private: true, AutoInit: true, Readme: "Default", DefaultBranch: "main"}))
	return &Repository{Name: name, URL: s.URL + "/" + Org + "/" + name + ".git", api: s.API}
}

// Branch makes a branch at the tip of main.
func (r *Repository) Branch(name string) {
	ginkgo.GinkgoHelper()
	Must(r.api.CreateBranch(Org, r.Name, gitea.CreateBranchOption{BranchName: name, OldBranchName: "main"}))
}

// AddFile commits a new file to a branch as User, and returns the commit.
func (r *Repository) AddFile(branch, path, content, message string) string {
	ginkgo.GinkgoHelper()
	return Must(r.api.CreateFile(Org, r.Name, path, gitea.CreateFileOptions{
		FileOptions: gitea.FileOptions{BranchName: branch, Message: message},
		Content:     base64.StdEncoding.EncodeToString([]byte(content)),
	})).Commit.SHA
}

// Protect forbids pushes to the branches that a glob matches.
func (r *Repository) Protect(glob string) {
	ginkgo.GinkgoHelper()
	Must(r.api.CreateBranchProtection(Org, r.Name, gitea.CreateBranchProtectionOption{RuleName: glob}))
}

// PullRequests lists the pull requests, open or not, the newest first.
func (r *Repository) PullRequests() []*gitea.PullRequest {
	ginkgo.GinkgoHelper()
	var all []*gitea.PullRequest
	for page := 1; ; page++ {
		listed := Must(r.api.ListRepoPullRequests(Org, r.Name, gitea.ListPullRequestsOptions{State: gitea.StateAll, ListOptions: gitea.ListOptions{Page: page}}))
		if len(listed) == 0 {
			return all
		}
		all = append(all, listed...)
	}
}

// Close closes a pull request.
func (r *Repository) Close(number int64) {
	ginkgo.GinkgoHelper()
	Must(r.api.EditPullRequest(Org, r.Name, number, gitea.EditPullRequestOption{State: new(gitea.StateClosed)}))
}

// Merge merges a pull request, once Gitea has found that it can.
func (r *Repository) Merge(number int64, how gitea.MergePullRequestOption) {
	ginkgo.GinkgoHelper()
	gomega.Eventually(func() (bool, error) {
		merged, _, err := r.api.MergePullRequest(Org, r.Name, number, how)
		return merged, err
	}, time.Minute, 100*time.Millisecond).Should(gomega.BeTrue())
}
