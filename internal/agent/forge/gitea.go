package forge

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// closedPages is how many pages of closed pull requests Find reads.
const closedPages = 10

// giteaClient also serves Forgejo.
type giteaClient struct {
	*transport
	token string
}

// api returns the library's client, which holds its context. With no version to check, making it cannot fail.
func (c *giteaClient) api(ctx context.Context) *gitea.Client {
	api, _ := gitea.NewClient(strings.TrimSuffix(c.repo.api.String(), apiPaths[v1alpha1.ForgeGitea]), gitea.SetGiteaVersion(""),
		gitea.SetContext(ctx), gitea.SetToken(c.token), gitea.SetHTTPClient(&http.Client{Transport: c.transport}))
	return api
}

// GitCredential gives any user name, as Gitea takes the user from the token.
func (c *giteaClient) GitCredential(context.Context) (username, password string, err error) {
	return "gatehouse", c.token, nil
}

func (c *giteaClient) Find(ctx context.Context, branch string) ([]PullRequest, error) {
	// The lists may change between pages, and so show a pull request twice.
	found := map[int64]PullRequest{}
	for _, list := range []gitea.ListPullRequestsOptions{{State: gitea.StateOpen}, {State: gitea.StateClosed, Sort: "recentupdate"}} {
		err := c.eachPage(func(page int) (bool, error) {
			list.ListOptions = gitea.ListOptions{Page: page, PageSize: pageSize}
			prs, resp, err := c.api(ctx).ListRepoPullRequests(c.repo.owner, c.repo.name, list)
			if err != nil {
				return false, c.explain(ctx, err, nil)
			}
			for _, pr := range prs {
				// Head.Name still names a branch that was deleted. Head.Ref does not.
				if isWhole(pr) && pr.Head.Name == branch && pr.Head.RepoID == pr.Base.RepoID {
					found[pr.Index] = fromGitea(pr)
				}
			}
			return resp.NextPage != 0 && (list.State == gitea.StateOpen || page < closedPages), nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b PullRequest) int { return cmp.Compare(b.Number, a.Number) }), nil
}

func (c *giteaClient) Create(ctx context.Context, p Proposal) (PullRequest, error) {
	pr, _, err := c.api(ctx).CreatePullRequest(c.repo.owner, c.repo.name, gitea.CreatePullRequestOption{
		Base: p.Base, Head: p.Branch, Title: giteaDraft.title(p.Title, p.Draft), Body: p.Description,
	})
	if err != nil {
		return PullRequest{}, c.explain(ctx, err, errorf(Refused, "%s lacks the branch %s or %s; check outputs.pullRequest.base",
			c.repo, text.Name(p.Base), text.Name(p.Branch)))
	}
	return c.checked(fromGitea(pr))
}

func (c *giteaClient) Update(ctx context.Context, existing PullRequest, title, description string) (PullRequest, error) {
	pr, _, err := c.api(ctx).EditPullRequest(c.repo.owner, c.repo.name, existing.Number, gitea.EditPullRequestOption{
		Title: giteaDraft.title(title, existing.Draft), Body: &description,
	})
	if err != nil {
		return PullRequest{}, c.explain(ctx, err, errorf(Refused, "the pull request %d of %s has been deleted; start a new run", existing.Number, c.repo))
	}
	return c.checked(fromGitea(pr))
}

func (c *giteaClient) AddLabels(ctx context.Context, number int64, labels []string) ([]string, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	api := c.api(ctx)
	existing, err := c.listLabels(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return api.ListRepoLabels(c.repo.owner, c.repo.name, gitea.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, c.failure(ctx, err)
	}
	ids, _, missing := matchLabels(labels, existing)
	if len(missing) > 0 {
		shared, err := c.listLabels(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
			return api.ListOrgLabels(c.repo.owner, gitea.ListOrgLabelsOptions{ListOptions: page})
		})
		// The owner may be a user, and the token need not be able to read organizations.
		if err != nil && deniedWith(err) != http.StatusNotFound && deniedWith(err) != http.StatusForbidden {
			return nil, c.failure(ctx, err)
		}
		ids, _, missing = matchLabels(labels, append(existing, shared...))
	}
	if len(ids) > 0 {
		if _, _, err := api.AddIssueLabels(c.repo.owner, c.repo.name, number, gitea.IssueLabelsOption{Labels: ids}); err != nil {
			return nil, c.failure(ctx, err)
		}
	}
	return missing, nil
}

// listLabels reads until a page is empty, as these lists name no next page.
func (c *giteaClient) listLabels(list func(gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error)) ([]label, error) {
	var labels []label
	err := c.eachPage(func(page int) (bool, error) {
		listed, _, err := list(gitea.ListOptions{Page: page, PageSize: pageSize})
		for _, l := range listed {
			if l != nil {
				labels = append(labels, label{id: l.ID, name: l.Name})
			}
		}
		return len(listed) > 0, err
	})
	return labels, err
}

// explain looks for the cause of a 404, which Gitea also gives where no credential would help. It returns
// notFound, if that is set, when the repository and the credential are in order.
func (c *giteaClient) explain(ctx context.Context, err error, notFound *Error) error {
	if deniedWith(err) != http.StatusNotFound {
		return c.failure(ctx, err)
	}
	repo, _, lookupErr := c.api(ctx).GetRepo(c.repo.owner, c.repo.name)
	switch {
	case lookupErr != nil:
		return c.failure(ctx, lookupErr)
	case repo.Archived:
		return c.archived()
	case !repo.HasPullRequests:
		return c.pullRequestsOff()
	case notFound != nil && repo.Permissions != nil && repo.Permissions.Push:
		return notFound
	}
	return c.failure(ctx, err)
}

func isWhole(pr *gitea.PullRequest) bool { return pr != nil && pr.Head != nil && pr.Base != nil }

func fromGitea(pr *gitea.PullRequest) PullRequest {
	if !isWhole(pr) {
		return PullRequest{}
	}
	state := Closed
	switch {
	case pr.HasMerged:
		state = Merged
	case pr.State == gitea.StateOpen:
		state = Open
	}
	return PullRequest{
		Number: pr.Index, URL: pr.HTMLURL, State: state, Base: pr.Base.Name, Commit: pr.Head.Sha,
		// Older servers have no field draft.
		Title: giteaDraft.strip(pr.Title), Description: pr.Body, Draft: pr.Draft || giteaDraft.pattern.MatchString(pr.Title),
	}
}
