package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/agent/workdir"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

const patchRounds = 9

// patchSpeed compares storing a one-line change in a large repository with git status and git diff.
func patchSpeed(ctx context.Context) (row, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return row{}, err
	}
	defer func() { _ = sandbox.RemoveAll(dir) }()
	if err := makeRepository(ctx, dir+"/origin", largeRepository); err != nil {
		return row{}, err
	}
	git, err := exec.LookPath("git")
	if err != nil {
		return row{}, err
	}
	origin := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}})
	defer origin.Close()
	run, err := newGitRun(ctx, dir, v1alpha1.GitSource{URL: origin.URL + "/origin"})
	defer run.stop()
	if err != nil {
		return row{}, err
	}
	if err := run.fill(ctx); err != nil {
		return row{}, err
	}
	return run.timePatches(ctx)
}

func (r *gitRun) timePatches(ctx context.Context) (row, error) {
	var patches, diffs []time.Duration
	for i := range patchRounds {
		line := fmt.Sprint("const changed = ", i)
		if err := r.replaceFirstLine(ctx, sourcePath(largeRepository/2), line); err != nil {
			return row{}, err
		}
		start := time.Now()
		err := r.store.Finish(ctx, ctx, outputs.Outcome{Answer: "Done."})
		patches = append(patches, time.Since(start))
		if err != nil {
			return row{}, err
		}

		start = time.Now()
		_, statusErr := gitOutput(ctx, r.tree, "status")
		diff, err := gitOutput(ctx, r.tree, "diff")
		diffs = append(diffs, time.Since(start))
		patch, patchErr := r.gateway.patch()
		if err := errors.Join(statusErr, err, patchErr); err != nil {
			return row{}, err
		}
		// The two abbreviate the IDs in the header alike only by chance.
		_, wanted, _ := strings.Cut(string(diff), "\n--- ")
		if _, got, _ := strings.Cut(patch, "\n--- "); got != wanted || !strings.Contains(got, line) {
			return row{}, fmt.Errorf("the patch is %q, but git diff prints %q", patch, diff)
		}
	}
	return medianRow("the patch of one line in 50,000 files / git status and git diff", patches, diffs, 2), nil
}

// gitRun is the parts of an agent that fill and store a git workspace, with both toolboxes, under the sample coding-agent.
type gitRun struct {
	tree    string
	workdir *workdir.Workdir
	store   *outputs.Store
	gateway *archiveGateway
	stops   []func()
}

// newGitRun keeps the run's files in dir. The caller must call stop, also after an error.
func newGitRun(ctx context.Context, dir string, source v1alpha1.GitSource) (*gitRun, error) {
	r := &gitRun{tree: filepath.Join(dir, "git", podlayout.GitTree), workdir: &workdir.Workdir{Network: invoke.Network{SocketDir: dir}}}
	spec := &v1alpha1.AgentRunSpec{Prompt: "Work.", Model: v1alpha1.Model{Name: "openai:m"}, Workspace: &v1alpha1.Workspace{Git: &source}}
	r.gateway = &archiveGateway{stubGateway: stubGateway{spec: spec}}
	err := readManifests(codingAgentFile, &r.gateway.policy)
	for _, name := range []string{"git/" + podlayout.GitTree, "git/" + podlayout.GitBase, "git-scratch", "scratch"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	if err != nil {
		return r, err
	}
	var stop func()
	if r.workdir.Toolbox, stop, err = startToolbox(ctx, r.tree, dir+"/scratch", dir+"/tools.sock", toolbox.Options{}); err != nil {
		return r, err
	}
	r.stops = append(r.stops, stop)
	if r.workdir.Git, stop, err = startToolbox(ctx, dir+"/git", dir+"/git-scratch", dir+"/git.sock", toolbox.Options{}); err != nil {
		return r, err
	}
	r.stops = append(r.stops, stop)
	record, err := journal.Open(ctx, dir+"/journal", io.Discard)
	if err != nil {
		return r, err
	}
	r.stops = append(r.stops, func() { _ = record.Close() })
	if r.workdir.Session, _, err = session.Open(ctx, session.Config{Gateway: r.gateway, Journal: record, Sandbox: v1alpha1.SandboxBubblewrap}); err != nil {
		return r, err
	}
	r.store, _, stop = outputs.New(ctx, outputs.Config{Session: r.workdir.Session, Workdir: r.workdir})
	r.stops = append(r.stops, stop)
	return r, nil
}

func (r *gitRun) stop() {
	for _, stop := range r.stops {
		stop()
	}
}

func (r *gitRun) fill(ctx context.Context) error {
	if err := r.workdir.Fill(ctx); err != nil {
		return err
	}
	return r.workdir.HideFromGit(ctx, r.workdir.Session.Lease.Current(), func() {})
}

// replaceFirstLine uses a process, after which the toolbox can assume nothing about the workspace.
func (r *gitRun) replaceFirstLine(ctx context.Context, file, line string) error {
	gate := r.workdir.Session.Lease.Current().Gate
	result, err := r.workdir.Toolbox.Call(ctx, toolboxrpc.Call{
		Tool: "sed", Regions: gate.Regions(false), Hidden: gate.Hidden(),
		Program: &toolboxrpc.Program{Command: []string{"sed", "-i", "1c " + line, file}, Timeout: time.Minute},
	}, nil)
	if err == nil && result.IsError {
		err = errors.New(result.Text)
	}
	return err
}

// archiveGateway gives a run a policy, and keeps the last archive that the run reports.
type archiveGateway struct {
	stubGateway
	policy  json.RawMessage
	archive []byte
}

func (g *archiveGateway) Sync(ctx context.Context, held gatewayrpc.Sync) (gatewayrpc.Assignment, time.Time, error) {
	assignment, expires, err := g.stubGateway.Sync(ctx, held)
	assignment.Policies = []json.RawMessage{g.policy}
	return assignment, expires, err
}

func (g *archiveGateway) Finish(_ context.Context, end gatewayrpc.Finish) error {
	g.archive = end.Archive
	return nil
}

func (g *archiveGateway) patch() (string, error) {
	var patch strings.Builder
	err := archive.Visitor{Patch: func(content io.Reader) error {
		_, err := io.Copy(&patch, content)
		return err
	}}.Walk(bytes.NewReader(g.archive))
	return patch.String(), err
}
