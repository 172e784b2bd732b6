//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/gitea/localgitea"
)

const (
	forgeSecret = "forge"
	// changedFile is the file that the calls of a publishing run add to.
	changedFile = "calls.txt"
)

// createRepositories gives each run that publishes a repository of its own, so that all that is in it is that run's doing.
func (h *harness) createRepositories(server *localgitea.Server) error {
	token, err := server.NewWriteToken()
	if err != nil {
		return err
	}
	h.repositories = map[string]*localgitea.Repository{}
	for _, run := range h.plan.Runs {
		if run.Publication == nil {
			continue
		}
		if h.repositories[run.Name], err = server.NewRepository(run.Name, map[string]string{changedFile: run.Name + "\n"}); err != nil {
			return err
		}
	}
	return server.StoreToken(h.namespace, forgeSecret, token)
}

func addPullRequest(spec *v1alpha1.AgentRunSpec, repository *localgitea.Repository) {
	secret := v1alpha1.SecretReference{Name: forgeSecret}
	spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: repository.URL, SecretRef: &secret}}
	spec.Outputs = &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{Forge: v1alpha1.ForgeGitea, SecretRef: secret}}
}

// shownTree returns the git tree that an Approval asks to publish.
func shownTree(approval *v1alpha1.Approval) (string, error) {
	var arguments struct{ Tree string }
	if err := json.Unmarshal(approval.Spec.Request.Arguments.Raw, &arguments); err != nil {
		return "", fmt.Errorf("reading the arguments of the Approval %s: %w", approval.Name, err)
	}
	return arguments.Tree, nil
}

func readForge(repository *localgitea.Repository) (check.Forge, error) {
	history, historyErr := repository.Git("rev-list", localgitea.Base)
	branches, branchesErr := repository.Branches()
	pullRequests, listErr := repository.PullRequests()
	err := errors.Join(historyErr, branchesErr, listErr)

	forge := check.Forge{BaseCommits: len(strings.Fields(history)), Branches: map[string][]check.Commit{}}
	for _, branch := range branches {
		if branch == localgitea.Base {
			continue
		}
		commits, logErr := repository.Commits(branch)
		err = errors.Join(err, logErr)
		forge.Branches[branch] = []check.Commit{}
		for _, commit := range commits {
			forge.Branches[branch] = append(forge.Branches[branch], check.Commit{ID: commit.ID, Tree: commit.Tree})
		}
	}
	for _, p := range pullRequests {
		forge.PullRequests = append(forge.PullRequests, check.PullRequest{Number: p.Index, URL: p.HTMLURL, Branch: p.Head.Ref})
	}
	return forge, err
}
