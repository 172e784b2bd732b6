package repository

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/egress"
)

// The errors of a Server, beside ErrUnavailable. After any of them, a push has had no effect.
var (
	ErrCredentialRefused = errors.New("the server refused the credential")
	ErrRateLimited       = errors.New("the server asks for fewer requests")
	ErrBranchMoved       = errors.New("the branch has changed meanwhile")
	ErrNameClash         = errors.New("another branch has a name that is in its way")
	ErrPushRefused       = errors.New("the server refused the push")
)

// serverErrors classifies git's output. The first match counts, as a hook may print anything.
var serverErrors = []struct {
	output *regexp.Regexp
	err    error
}{
	{regexp.MustCompile(`exists; cannot create|refname conflict`), ErrNameClash},
	{regexp.MustCompile(`stale info|cannot lock ref|failed to update ref|incorrect old value|reference already exists|couldn't find remote ref`), ErrBranchMoved},
	{regexp.MustCompile(`(?i)internal server error|unpacker error`), ErrUnavailable},
	// GitHub says this to a token that may not change workflows.
	{regexp.MustCompile(`refusing to allow an? [\w ]+ to create or update workflow`), ErrCredentialRefused},
	{regexp.MustCompile(`\[remote rejected\]|HTTP 413|returned error: 413`), ErrPushRefused},
	{regexp.MustCompile(`returned error: 429|HTTP 429`), ErrRateLimited},
	{regexp.MustCompile(refusedCredential.String() + `|HTTP 40[13]|repository '.*' not found`), ErrCredentialRefused},
}

// Server is the repository's server, reached with a credential that may push. Git never sees that credential.
type Server struct{ cloner *cloner }

// Branches is what a server has of a pull request's two branches.
type Branches struct {
	// Default is the repository's default branch.
	Default string
	// Base is the tip of the base. If that branch does not exist, no field below is set.
	Base string
	// Unmerged counts the commits up to the change's parent that the base lacks. Behind counts those that the parent lacks.
	Unmerged, Behind int
	// Tip is the latest commit of the pull request's branch. Its ID is empty if there is no such branch.
	Tip BranchCommit
	// Own are the commits of that branch that the base lacks, the newest first.
	Own []BranchCommit
	// HoldsCommit says that the branch has the commit that Inspect was asked about.
	HoldsCommit bool
}

// BranchCommit is a commit on a pull request's branch.
type BranchCommit struct {
	ID, Tree string
	// Parents are separated by spaces.
	Parents string
	// Ours says that Gatehouse made the commit, and that nobody has amended it.
	Ours bool
}

// Heads returns the repository's default branch, and which of the named branches exist. It uses the clone's credential.
func (r Repository) Heads(ctx context.Context, remote Remote, names ...string) (defaultBranch string, exists map[string]bool, err error) {
	credential, err := remote.credential()
	if err != nil {
		return "", nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	server, err := r.Connect(ctx, remote, credential)
	if err != nil {
		return "", nil, err
	}
	fields, err := server.list(ctx, "refs", names...)
	exists = map[string]bool{}
	for ; len(fields) >= 2; fields = fields[2:] {
		if target, isLink := strings.CutPrefix(fields[0], "ref: refs/heads/"); isLink && fields[1] == "HEAD" {
			defaultBranch = target
		} else if name, isBranch := strings.CutPrefix(fields[1], "refs/heads/"); isBranch {
			exists[name] = true
		}
	}
	return defaultBranch, exists, err
}

// Connect returns the server of a remote, whose requests get credential in place of the remote's own.
func (r Repository) Connect(ctx context.Context, remote Remote, credential *egress.Credential) (Server, error) {
	c, err := r.newCloner(ctx, remote, credential)
	return Server{c}, err
}

// Inspect fetches a base and a branch. parent is the commit that a change is made on. commit may be empty.
func (s Server) Inspect(ctx context.Context, base, branch, parent, commit string) (b Branches, err error) {
	lines, err := s.list(ctx, "inspect", base, branch, parent, commit)
	for _, line := range lines {
		switch kind, value, _ := strings.Cut(line, " "); kind {
		case "default":
			b.Default = value
		case "base":
			if _, err := fmt.Sscan(value, &b.Base, &b.Unmerged, &b.Behind); err != nil {
				return b, fmt.Errorf("git printed %s in place of a base: %w", strconv.Quote(value), err)
			}
		case "tip":
			b.Tip = parseCommit(value)
		case "own":
			b.Own = append(b.Own, parseCommit(value))
		case "holds":
			b.HoldsCommit = true
		}
	}
	return b, err
}

// parseCommit reads an ID, a tree, parents, the committer's address and the trailer Gatehouse-Tree.
func parseCommit(line string) BranchCommit {
	f := append(strings.SplitN(line, "\t", 5), "", "", "", "")
	return BranchCommit{ID: f[0], Tree: f[1], Parents: f[2], Ours: f[3] == committerEmail && f[4] == f[1]}
}

// Push sets a branch to commit, but only if the branch is at tip. An empty tip means that the branch must not exist.
func (s Server) Push(ctx context.Context, branch, commit, tip string) error {
	return s.call(ctx, "push", branch, commit, tip)
}

func (s Server) list(ctx context.Context, function string, args ...string) ([]string, error) {
	if err := s.call(ctx, function, args...); err != nil {
		return nil, err
	}
	return s.cloner.readAnswer(ctx, publishAnswer)
}

func (s Server) call(ctx context.Context, function string, args ...string) error {
	c := s.cloner
	_, err := c.runOnline(ctx, c.session(), publishScript, toolboxrpc.Call{}, function, append([]string{c.remote.URL}, args...)...)
	failed, isFetch := errors.AsType[fetchError](err)
	if !isFetch {
		return err
	}
	if failed.refusal != "" {
		return fmt.Errorf("%w: %s", ErrUnavailable, failed.refusal)
	}
	for _, known := range serverErrors {
		if known.output.MatchString(failed.Error()) {
			return fmt.Errorf("%w: %w", known.err, failed.error)
		}
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, failed.error)
}
