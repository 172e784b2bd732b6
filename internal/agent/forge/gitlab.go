package forge

import (
	"context"
	"log/slog"
	"net/http"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

type gitlabClient struct {
	*transport
	api   *gitlab.Client
	token string
}

// noLimit replaces the library's rate limiter, which would wait without telling anyone.
type noLimit struct{}

func (noLimit) Wait(context.Context) error { return nil }

func newGitLab(t *transport, token string) (Client, error) {
	api, err := gitlab.NewClient(token, gitlab.WithURLWarningLogger(slog.New(slog.DiscardHandler)), gitlab.WithBaseURL(t.repo.api.String()),
		gitlab.WithHTTPClient(&http.Client{Transport: t}), gitlab.WithoutRetries(), gitlab.WithCustomLimiter(noLimit{}))
	if err != nil {
		return nil, errorf(Refused, "%v; %s", err, checkAddress)
	}
	return &gitlabClient{transport: t, api: api, token: token}, nil
}

func (c *gitlabClient) GitCredential(context.Context) (username, password string, err error) {
	return "oauth2", c.token, nil
}

func (c *gitlabClient) Find(ctx context.Context, branch string) ([]PullRequest, error) {
	var found []PullRequest
	err := c.eachPage(func(page int) (bool, error) {
		mrs, resp, err := c.api.MergeRequests.ListProjectMergeRequests(c.repo.String(), &gitlab.ListProjectMergeRequestsOptions{
			SourceBranch: &branch, State: new("all"), OrderBy: new("created_at"), Sort: new("desc"),
			ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: pageSize},
		}, gitlab.WithContext(ctx))
		if err != nil {
			return false, c.explain(ctx, err)
		}
		for _, mr := range mrs {
			if mr != nil && mr.SourceBranch == branch && mr.SourceProjectID == mr.TargetProjectID {
				found = append(found, fromGitLab(mr))
			}
		}
		return resp.NextPage != 0, nil
	})
	return found, err
}

func (c *gitlabClient) Create(ctx context.Context, p Proposal) (PullRequest, error) {
	mr, _, err := c.api.MergeRequests.CreateMergeRequest(c.repo.String(), &gitlab.CreateMergeRequestOptions{
		TargetBranch: &p.Base, SourceBranch: &p.Branch, Title: new(gitlabDraft.title(p.Title, p.Draft)), Description: &p.Description,
	}, gitlab.WithContext(ctx))
	return c.result(ctx, mr, err)
}

func (c *gitlabClient) Update(ctx context.Context, existing PullRequest, title, description string) (PullRequest, error) {
	mr, _, err := c.api.MergeRequests.UpdateMergeRequest(c.repo.String(), existing.Number, &gitlab.UpdateMergeRequestOptions{
		Title: new(gitlabDraft.title(title, existing.Draft)), Description: &description,
	}, gitlab.WithContext(ctx))
	return c.result(ctx, mr, err)
}

func (c *gitlabClient) AddLabels(ctx context.Context, number int64, labels []string) ([]string, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	var existing []label
	err := c.eachPage(func(page int) (bool, error) {
		listed, resp, err := c.api.Labels.ListLabels(c.repo.String(), &gitlab.ListLabelsOptions{
			IncludeAncestorGroups: new(true), ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: pageSize},
		}, gitlab.WithContext(ctx))
		if err != nil {
			return false, c.failure(ctx, err)
		}
		for _, l := range listed {
			if l != nil {
				existing = append(existing, label{name: l.Name})
			}
		}
		return resp.NextPage != 0, nil
	})
	if err != nil {
		return nil, err
	}
	_, names, missing := matchLabels(labels, existing)
	if len(names) > 0 {
		options := &gitlab.UpdateMergeRequestOptions{AddLabels: new(gitlab.LabelOptions(names))}
		if _, _, err := c.api.MergeRequests.UpdateMergeRequest(c.repo.String(), number, options, gitlab.WithContext(ctx)); err != nil {
			return nil, c.explain(ctx, err)
		}
	}
	return missing, nil
}

func (c *gitlabClient) result(ctx context.Context, mr *gitlab.MergeRequest, err error) (PullRequest, error) {
	switch {
	case err != nil:
		return PullRequest{}, c.explain(ctx, err)
	case mr == nil:
		return PullRequest{}, c.unreadable()
	}
	return c.checked(fromGitLab(&mr.BasicMergeRequest))
}

// explain looks for the cause of a 403, which GitLab also gives where no credential would help.
func (c *gitlabClient) explain(ctx context.Context, err error) error {
	if deniedWith(err) == http.StatusForbidden {
		project, _, _ := c.api.Projects.GetProject(c.repo.String(), nil, gitlab.WithContext(ctx))
		switch {
		case project != nil && project.Archived:
			return c.archived()
		case project != nil && project.MergeRequestsAccessLevel == gitlab.DisabledAccessControl:
			return c.pullRequestsOff()
		}
	}
	return c.failure(ctx, err)
}

func fromGitLab(mr *gitlab.BasicMergeRequest) PullRequest {
	state := Open // A merge request is also "locked" for a moment, while GitLab merges it.
	switch mr.State {
	case "merged":
		state = Merged
	case "closed":
		state = Closed
	}
	return PullRequest{
		Number: mr.IID, URL: mr.WebURL, State: state, Base: mr.TargetBranch, Commit: mr.SHA,
		Title: gitlabDraft.strip(mr.Title), Description: mr.Description, Draft: mr.Draft,
	}
}
