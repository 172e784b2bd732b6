package localgitea

import (
	"encoding/base64"
	"fmt"
	"strings"

	"code.gitea.io/sdk/gitea"
)

// Base is every repository's default branch.
const Base = "main"

// Repository is a private repository of User's.
type Repository struct {
	Name string
	// URL is the address that pods clone.
	URL string

	server *Server
}

// NewRepository creates a repository whose one commit has these files.
func (s *Server) NewRepository(name string, files map[string]string) (*Repository, error) {
	if _, _, err := s.api.CreateRepo(gitea.CreateRepoOption{Name: name, Private: true, DefaultBranch: Base}); err != nil {
		return nil, fmt.Errorf("creating the repository %s: %w", name, err)
	}
	r := &Repository{Name: name, URL: "https://" + s.Host + "/" + User + "/" + name + ".git", server: s}
	return r, r.Commit(Base, "Start", files)
}

// Commit adds a person's commit to a branch. It creates or replaces the files.
func (r *Repository) Commit(branch, message string, files map[string]string) error {
	change := gitea.ChangeFilesOptions{Branch: branch, Message: message}
	for path, content := range files {
		change.Files = append(change.Files, &gitea.ChangeFileOperation{
			Operation: "upload", Path: path, Content: base64.StdEncoding.EncodeToString([]byte(content)),
		})
	}
	_, _, err := r.server.api.ChangeFiles(User, r.Name, change)
	return r.failed("committing to "+branch, err)
}

// Protect lets nobody push to the branches that match a glob.
func (r *Repository) Protect(glob string) error {
	_, _, err := r.server.api.CreateBranchProtection(User, r.Name, gitea.CreateBranchProtectionOption{RuleName: glob})
	return r.failed("protecting "+glob, err)
}

// AddLabel creates a label.
func (r *Repository) AddLabel(name string) error {
	_, _, err := r.server.api.CreateLabel(User, r.Name, gitea.CreateLabelOption{Name: name, Color: "#336699"})
	return r.failed("creating the label "+name, err)
}

// AddIssue opens an issue.
func (r *Repository) AddIssue(title string) error {
	_, _, err := r.server.api.CreateIssue(User, r.Name, gitea.CreateIssueOption{Title: title})
	return r.failed("opening an issue", err)
}

// PullRequests returns all pull requests, open or not.
func (r *Repository) PullRequests() (all []*gitea.PullRequest, err error) {
	for page := 1; ; page++ {
		options := gitea.ListPullRequestsOptions{ListOptions: gitea.ListOptions{Page: page}, State: gitea.StateAll}
		some, _, err := r.server.api.ListRepoPullRequests(User, r.Name, options)
		if err != nil || len(some) == 0 {
			return all, r.failed("listing the pull requests", err)
		}
		all = append(all, some...)
	}
}

// Git runs git in the server's own copy, and returns what it prints. Gitea's API does not name a commit's tree.
func (r *Repository) Git(args ...string) (string, error) {
	git := []string{"exec", "gitea", "--", "git", "-C", "/data/repositories/" + User + "/" + r.Name + ".git"}
	return r.server.kubectl(nil, append(git, args...)...)
}

// Branches returns the names of all branches.
func (r *Repository) Branches() ([]string, error) {
	out, err := r.Git("branch", "--format=%(refname:short)")
	return strings.Fields(out), err
}

// Commit is a commit as git has it.
type Commit struct{ ID, Tree, Message string }

// Commits returns the commits that a branch has and Base does not, the oldest first.
func (r *Repository) Commits(branch string) (commits []Commit, err error) {
	out, err := r.Git("log", "--reverse", "-z", "--format=%H%x00%T%x00%B", Base+".."+branch, "--")
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		commits = append(commits, Commit{ID: fields[0], Tree: fields[1], Message: fields[2]})
	}
	return commits, err
}

func (r *Repository) failed(action string, err error) error {
	if err != nil {
		return fmt.Errorf("%s in %s: %w", action, r.Name, err)
	}
	return nil
}
