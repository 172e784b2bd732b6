// Package forge opens and updates pull requests on GitHub, GitLab and Gitea.
package forge

import (
	"context"
	"time"
)

// Client acts on one repository. It never retries: its errors say whether and when to.
type Client interface {
	// GitCredential returns the user name and the password with which git pushes. For a GitHub App it mints a token
	// that is valid for this repository alone.
	GitCredential(ctx context.Context) (username, password string, err error)
	// Find returns the pull requests, open or not, from a branch of this repository, the newest first. Those from forks are left out.
	// Gitea cannot search by branch, so there it sees only the closed ones that changed last.
	Find(ctx context.Context, branch string) ([]PullRequest, error)
	// Create opens a pull request.
	Create(ctx context.Context, proposal Proposal) (PullRequest, error)
	// Update sets the title and the description of a pull request. A draft stays a draft.
	Update(ctx context.Context, existing PullRequest, title, description string) (PullRequest, error)
	// AddLabels adds labels to a pull request, and returns those that the forge does not have.
	AddLabels(ctx context.Context, number int64, labels []string) (missing []string, err error)
}

// Proposal is a pull request to open.
type Proposal struct {
	Base, Branch       string
	Title, Description string
	Draft              bool
}

// PullRequest is a pull request as the forge has it.
type PullRequest struct {
	Number int64
	URL    string
	State  State
	// Commit is the pull request's latest commit.
	Base, Commit string
	// Title is without the prefix that marks a draft.
	Title, Description string
	Draft              bool
}

// State says whether a pull request is open.
type State string

// The states of a pull request.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// Error is a request that failed. Its text names the cause and the fix, and never holds the credential.
type Error struct {
	Kind    Kind
	Message string
	// RetryAfter is how long the forge asks its client to wait, or 0 if it does not say.
	RetryAfter time.Duration
	// deniedWith is the HTTP status with which the forge refused the credential.
	deniedWith int
}

func (e *Error) Error() string { return e.Message }

// Kind says what a caller can do about an Error.
type Kind int

// The kinds of Error.
const (
	// Unavailable means that the forge is down. The request may still have had its effect.
	Unavailable Kind = iota
	// RateLimited means that the forge wants fewer requests.
	RateLimited
	// CredentialRefused means that the credential is missing, wrong or lacks a right. Someone may correct the Secret.
	CredentialRefused
	// Exists means that the branch already has an open pull request.
	Exists
	// Refused means that the forge will never take this request.
	Refused
)
