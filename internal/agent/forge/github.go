package forge

import (
	"context"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v88/github"
)

type githubClient struct {
	*transport
	api   *github.Client
	token func(context.Context) (string, error)
}

func newGitHub(t *transport, cred credential, changesWorkflows bool) (Client, error) {
	c := &githubClient{transport: t}
	options := []github.ClientOptionsFunc{github.WithURLs(new(t.repo.api.String()+"/"), nil), github.WithDisableRateLimitCheck()}
	if cred.token != "" {
		c.token = func(context.Context) (string, error) { return cred.token, nil }
		options = append(options, github.WithTransport(t), github.WithAuthToken(cred.token))
	} else {
		app := installation(t, cred, changesWorkflows)
		c.token = app.Token
		options = append(options, github.WithTransport(app))
	}
	var err error
	if c.api, err = github.NewClient(options...); err != nil {
		return nil, errorf(Refused, "%v; %s", err, checkAddress)
	}
	return c, nil
}

// installation mints a token for the one repository on first use, and again when that token expires.
func installation(t *transport, cred credential, changesWorkflows bool) *ghinstallation.Transport {
	app := ghinstallation.NewAppsTransportFromPrivateKey(t, cred.appID, cred.privateKey)
	app.BaseURL = t.repo.api.String()
	// The right to pull requests covers their labels.
	rights := &github.InstallationPermissions{Contents: new("write"), PullRequests: new("write")}
	if changesWorkflows {
		rights.Workflows = new("write")
	}
	installed := ghinstallation.NewFromAppsTransport(app, cred.installationID)
	installed.InstallationTokenOptions = &github.InstallationTokenOptions{Repositories: []string{t.repo.name}, Permissions: rights}
	return installed
}

func (c *githubClient) GitCredential(ctx context.Context) (username, password string, err error) {
	token, err := c.token(ctx)
	if err != nil {
		return "", "", c.failure(ctx, err)
	}
	return "x-access-token", token, nil
}

func (c *githubClient) Find(ctx context.Context, branch string) ([]PullRequest, error) {
	var found []PullRequest
	err := c.eachPage(func(page int) (bool, error) {
		prs, resp, err := c.api.PullRequests.List(ctx, c.repo.owner, c.repo.name, &github.PullRequestListOptions{
			State: "all", Head: c.repo.owner + ":" + branch, Sort: "created", Direction: "desc",
			ListOptions: github.ListOptions{Page: page, PerPage: pageSize},
		})
		if err != nil {
			return false, c.failure(ctx, err)
		}
		for _, pr := range prs {
			if pr.GetHead().GetRef() == branch && pr.GetHead().GetRepo().GetID() == pr.GetBase().GetRepo().GetID() {
				found = append(found, fromGitHub(pr))
			}
		}
		return resp.NextPage != 0, nil
	})
	return found, err
}

func (c *githubClient) Create(ctx context.Context, p Proposal) (PullRequest, error) {
	pr, _, err := c.api.PullRequests.Create(ctx, c.repo.owner, c.repo.name, &github.NewPullRequest{
		Base: &p.Base, Head: &p.Branch, Title: &p.Title, Body: &p.Description, Draft: &p.Draft,
	})
	if err != nil {
		return PullRequest{}, c.failure(ctx, err)
	}
	return c.checked(fromGitHub(pr))
}

func (c *githubClient) Update(ctx context.Context, existing PullRequest, title, description string) (PullRequest, error) {
	pr, _, err := c.api.PullRequests.Edit(ctx, c.repo.owner, c.repo.name, int(existing.Number), &github.PullRequest{Title: &title, Body: &description})
	if err != nil {
		return PullRequest{}, c.failure(ctx, err)
	}
	return c.checked(fromGitHub(pr))
}

func (c *githubClient) AddLabels(ctx context.Context, number int64, labels []string) ([]string, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	var existing []label
	err := c.eachPage(func(page int) (bool, error) {
		listed, resp, err := c.api.Issues.ListLabels(ctx, c.repo.owner, c.repo.name, &github.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return false, c.failure(ctx, err)
		}
		for _, l := range listed {
			existing = append(existing, label{name: l.GetName()})
		}
		return resp.NextPage != 0, nil
	})
	if err != nil {
		return nil, err
	}
	_, names, missing := matchLabels(labels, existing)
	if len(names) > 0 {
		if _, _, err := c.api.Issues.AddLabelsToIssue(ctx, c.repo.owner, c.repo.name, int(number), names); err != nil {
			return nil, c.failure(ctx, err)
		}
	}
	return missing, nil
}

func fromGitHub(pr *github.PullRequest) PullRequest {
	state := Closed
	switch {
	case pr.GetState() == "open":
		state = Open
	case !pr.GetMergedAt().IsZero(): // A list leaves out the field merged.
		state = Merged
	}
	return PullRequest{
		Number: int64(pr.GetNumber()), URL: pr.GetHTMLURL(), State: state, Base: pr.GetBase().GetRef(), Commit: pr.GetHead().GetSHA(),
		Title: pr.GetTitle(), Description: pr.GetBody(), Draft: pr.GetDraft(),
	}
}
