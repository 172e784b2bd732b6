package repository

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/invoke"
	"gatehouse.dev/gatehouse/internal/podlayout"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/workspace"
)

//go:embed clone.sh
var cloneScript string

// ErrUnavailable is wrapped by the error of a clone that may succeed later, as the server can return
// and a Secret can be corrected.
var ErrUnavailable = errors.New("the repository is not available")

const redirected = "the server redirects to"

// What git says, and what it prints for a commit.
var (
	refusedCredential = regexp.MustCompile(`could not read Username|Authentication failed|returned error: 40[13]`)
	unreachable       = regexp.MustCompile(`unable to access|RPC failed|early EOF|hung up unexpectedly|unexpected disconnect`)
	missingRef        = regexp.MustCompile(`couldn't find remote ref|not our ref|unadvertised object`)
	commitID          = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// Remote is where a repository comes from, and the way there.
type Remote struct {
	v1alpha1.GitSource
	// Network gives the directory for the proxy's socket, and Secrets.
	Network invoke.Network
	// Authorities are the cluster's own, as PEM.
	Authorities string
	// Record is told of each connection.
	Record func(egress.Connection)
}

// Clone checks the repository out, and returns the commit. Git reaches only the repository's host,
// through a proxy that adds the credential and ends with the clone.
func (r Repository) Clone(ctx context.Context, remote Remote) (commit string, err error) {
	credential, err := remote.credential()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	network := remote.Network
	if network.Proxy, err = invoke.NewProxy(remote.key(v1alpha1.AuthorityKey)); err != nil {
		return "", fmt.Errorf("%w: the key %s of its Secret: %w", ErrUnavailable, v1alpha1.AuthorityKey, err)
	}
	trusted := network.Proxy.CABundle() + remote.Authorities + "\n" + remote.key(v1alpha1.AuthorityKey) + "\n"
	if _, err := r.Toolbox.Configure(ctx, toolbox.Setup{CABundle: trusted}); err != nil {
		return "", err
	}

	var refusal string
	socket, stop, err := network.Serve(ctx, egress.Session{Decide: remote.decider(credential), Record: func(made egress.Connection) {
		if remote.Record(made); made.Refused != "" {
			refusal = made.Refused
		}
	}})
	if err != nil {
		return "", err
	}
	call := toolbox.Call{Proxy: socket, Regions: []workspace.Region{{Path: podlayout.GitTree, Access: workspace.Writable}}}
	args := append([]string{remote.URL, remote.Ref, strconv.Itoa(int(remote.Depth))}, r.Mounts...)
	commit, err = r.run(ctx, cloneScript, call, cloneTimeout, "clone", args...)
	stop()
	switch {
	case ctx.Err() != nil, errors.Is(err, toolbox.ErrLost):
		return "", errors.Join(ctx.Err(), err)
	case err != nil:
		return "", remote.explain(err, refusal)
	case !commitID.MatchString(commit):
		return "", fmt.Errorf("git printed %.100q in place of a commit", commit)
	}
	return commit, nil
}

func (remote Remote) decider(credential *egress.Credential) func(string, int) egress.Decision {
	own, ownPort, _ := policy.Destination(remote.URL)
	return func(host string, port int) egress.Decision {
		if host != own || port != ownPort {
			return egress.Decision{Reason: fmt.Sprintf("%s %s, port %d; put that address in spec.workspace.git.url", redirected, host, port)}
		}
		return egress.Decision{Allowed: true, Exact: true, Credential: credential}
	}
}

// explain adds the fix to what git said. Git shows only the status code of what the proxy refused.
func (remote Remote) explain(said error, refusal string) error {
	switch {
	case strings.Contains(refusal, redirected):
		return errors.New(refusal)
	case refusal != "":
		return fmt.Errorf("%w: %s", ErrUnavailable, refusal)
	case missingRef.MatchString(said.Error()):
		return fmt.Errorf("the repository has no branch, tag or commit %q; correct spec.workspace.git.ref, and with depth give a commit in full", remote.Ref)
	case refusedCredential.MatchString(said.Error()) && remote.SecretRef == nil:
		return errors.New("the server wants a credential; check the address, or set spec.workspace.git.secretRef")
	case refusedCredential.MatchString(said.Error()):
		return fmt.Errorf("%w: the server refused the credential; correct the Secret %q", ErrUnavailable, remote.SecretRef.Name)
	case unreachable.MatchString(said.Error()):
		return fmt.Errorf("%w: %w", ErrUnavailable, said)
	}
	return said
}
