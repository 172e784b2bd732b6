package repository

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/text"
)

//go:embed clone.sh
var cloneScript string

// ErrUnavailable is wrapped by the error of a clone that may succeed later: the server may come back, or someone may correct
// the Secret.
var ErrUnavailable = errors.New("the repository is not available")

// ErrNoRef is wrapped by the error of a clone whose ref or commit does not exist.
var ErrNoRef = errors.New("the repository has no branch, tag or commit")

const redirected = "the server redirects to"

// Patterns for git's output. Git exits with the same status for all of these failures, so only its text tells them apart.
var (
	refusedCredential = regexp.MustCompile(`could not read Username|Authentication failed|returned error: 40[13]`)
	unreachable       = regexp.MustCompile(`unable to access|RPC failed|early EOF|hung up unexpectedly|unexpected disconnect`)
	serverFault       = regexp.MustCompile(`returned error: (429|5)|Server error|RPC failed|early EOF|unexpected disconnect`)
	missingRef        = regexp.MustCompile(`couldn't find remote ref|not our ref|unadvertised object`)
	commitID          = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// Remote says where a repository comes from, and how to reach it.
type Remote struct {
	v1alpha1.GitSource
	// At, if set, is the commit to check out in place of the latest one of Ref.
	At string
	// Network provides the directory for the proxy's socket, and reads Secrets.
	Network invoke.Network
	// Authorities are the extra CA certificates that the installation trusts, as PEM.
	Authorities string
	// Allows reports whether the guardrails allow the address of a submodule or of LFS storage.
	Allows func(address string) bool
	// Record is called for each connection.
	Record func(egress.Connection)
	// NewProxy is invoke.NewProxy if nil.
	NewProxy func(authorities string) (*egress.Proxy, error)
}

// Checkout is the result of a clone.
type Checkout struct {
	Commit string
	// LeftOut names the submodules and LFS files that were not fetched, each with its cause.
	LeftOut []string
}

// cloner holds the state of one clone.
type cloner struct {
	Repository
	remote     Remote
	credential *egress.Credential
	// submodules counts the submodules that were tried.
	submodules int
	leftOut    []string
}

// fetchError is the failure of a step that uses the network.
type fetchError struct {
	error
	// refusal is the reason for the last connection that the proxy refused, if any. Git shows only the status code.
	refusal string
}

// Clone checks the repository out, with its submodules and LFS files. Git reaches only the repository's
// host and its LFS storage, through a proxy that adds the credential and ends with the clone.
func (r Repository) Clone(ctx context.Context, remote Remote) (Checkout, error) {
	if remote.At != "" && !commitID.MatchString(remote.At) {
		return Checkout{}, fmt.Errorf("%.100q is not a commit", remote.At)
	}
	credential, err := remote.credential()
	if err != nil {
		return Checkout{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	c, err := r.newCloner(ctx, remote, credential)
	if err != nil {
		return Checkout{}, err
	}
	commit, err := c.fetch(ctx, c.session(), "clone", append([]string{remote.URL, remote.Ref, c.depth(), remote.At}, r.Mounts...)...)
	switch failed, isFetch := errors.AsType[fetchError](err); {
	case isFetch:
		return Checkout{}, remote.explain(failed.error, failed.refusal)
	case err != nil:
		return Checkout{}, err
	case !commitID.MatchString(commit):
		return Checkout{}, fmt.Errorf("git printed %.100q in place of a commit", commit)
	}
	if err := c.fetchLFSAndSubmodules(ctx, ".", remote.URL); err != nil {
		return Checkout{}, err
	}
	return Checkout{Commit: commit, LeftOut: c.leftOut}, nil
}

// newCloner makes the proxy, and has git trust it.
func (r Repository) newCloner(ctx context.Context, remote Remote, credential *egress.Credential) (_ *cloner, err error) {
	if remote.NewProxy == nil {
		remote.NewProxy = invoke.NewProxy
	}
	if remote.Network.Proxy, err = remote.NewProxy(remote.secretValue(v1alpha1.AuthorityKey)); err != nil {
		return nil, fmt.Errorf("%w: the key %s of its Secret %w", ErrUnavailable, v1alpha1.AuthorityKey, err)
	}
	trusted := remote.Network.Proxy.CABundle() + remote.Authorities + "\n" + remote.secretValue(v1alpha1.AuthorityKey) + "\n"
	if _, err := r.Toolbox.Configure(ctx, toolboxrpc.Setup{CABundle: trusted}); err != nil {
		return nil, err
	}
	return &cloner{Repository: r, remote: remote, credential: credential}, nil
}

// fetchLFSAndSubmodules completes the repository that was cloned from address into dir.
func (c *cloner) fetchLFSAndSubmodules(ctx context.Context, dir, address string) error {
	if err := c.fetchLFS(ctx, dir, address); err != nil {
		return err
	}
	return c.fetchSubmodules(ctx, dir, address)
}

func (c *cloner) depth() string { return strconv.Itoa(int(c.remote.Depth)) }

// session returns a proxy session that allows only the repository's host.
func (c *cloner) session() egress.Session {
	return egress.Session{Decide: c.remote.decider(c.credential), Record: c.remote.Record}
}

// fetch runs a function of clone.sh behind the proxy. If the function itself fails, the error is a fetchError.
func (c *cloner) fetch(ctx context.Context, session egress.Session, function string, args ...string) (string, error) {
	call := toolboxrpc.Call{Regions: []workspace.Region{{Path: podlayout.GitTree, Access: workspace.Writable}}}
	return c.runOnline(ctx, session, cloneScript, call, function, args...)
}

// runOnline is fetch for any script.
func (c *cloner) runOnline(ctx context.Context, session egress.Session, script string, call toolboxrpc.Call, function string, args ...string) (string, error) {
	var refusal string
	socket, stop, err := c.remote.Network.Serve(ctx, egress.Session{Decide: session.Decide, Record: func(conn egress.Connection) {
		session.Record(conn)
		refusal = cmp.Or(conn.Refused, refusal)
	}})
	if err != nil {
		return "", err
	}
	call.Proxy = socket
	printed, err := c.run(ctx, script, call, cloneTimeout, function, args...)
	stop()
	switch {
	case ctx.Err() != nil, errors.Is(err, toolboxrpc.ErrLost):
		return "", errors.Join(ctx.Err(), err)
	case err != nil:
		return "", fetchError{err, refusal}
	}
	return printed, nil
}

// leftOutCause turns an error of fetch into the reason why a submodule or an LFS file is left out. It returns an error
// instead if the clone must stop, or should be tried again.
func leftOutCause(err error) (string, error) {
	failed, isFetch := errors.AsType[fetchError](err)
	if !isFetch {
		return "", err
	}
	switch output := failed.Error(); {
	case strings.Contains(failed.refusal, redirected):
		elsewhere, _, _ := strings.Cut(failed.refusal, ";")
		return elsewhere + ", which is not the repository's host", nil
	case failed.refusal != "":
		return "", fmt.Errorf("%w: %s", ErrUnavailable, failed.refusal)
	case refusedCredential.MatchString(output):
		return "the server refused access", nil
	case missingRef.MatchString(output):
		return "the server does not have its commit", nil
	case serverFault.MatchString(output):
		return "", fmt.Errorf("%w: %w", ErrUnavailable, failed.error)
	default:
		return text.Line(output, 160), nil
	}
}

func (remote Remote) decider(credential *egress.Credential) func(context.Context, string, int) egress.Decision {
	own, ownPort, _ := policy.Destination(remote.URL)
	return func(_ context.Context, host string, port int) egress.Decision {
		if host != own || port != ownPort {
			return egress.Decision{Reason: fmt.Sprintf("%s %s, port %d; in a new run, put that address in spec.workspace.git.url", redirected, host, port)}
		}
		return egress.Decision{Allowed: true, Exact: true, Credential: credential}
	}
}

// explain turns the failure of a clone into an error that names the fix.
func (remote Remote) explain(gitErr error, refusal string) error {
	switch {
	case strings.Contains(refusal, redirected):
		return errors.New(refusal)
	case refusal != "":
		return fmt.Errorf("%w: %s", ErrUnavailable, refusal)
	case missingRef.MatchString(gitErr.Error()):
		return fmt.Errorf("%w %q; in a new run, correct spec.workspace.git.ref, and with depth give a commit in full", ErrNoRef, remote.Ref)
	case refusedCredential.MatchString(gitErr.Error()) && remote.SecretRef == nil:
		return errors.New("the server wants a credential; in a new run, correct the address or set spec.workspace.git.secretRef")
	case refusedCredential.MatchString(gitErr.Error()) && remote.secretValue(v1alpha1.GitUsernameKey)+remote.secretValue(v1alpha1.GitBearerTokenKey) == "":
		return fmt.Errorf("%w: the server refused the credential; correct the Secret %q, and add the key %s if the token has a username of its own",
			ErrUnavailable, remote.SecretRef.Name, v1alpha1.GitUsernameKey)
	case refusedCredential.MatchString(gitErr.Error()):
		return fmt.Errorf("%w: the server refused the credential; correct the Secret %q", ErrUnavailable, remote.SecretRef.Name)
	case unreachable.MatchString(gitErr.Error()):
		return fmt.Errorf("%w: %w", ErrUnavailable, gitErr)
	}
	return gitErr
}
