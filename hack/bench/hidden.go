package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

const hiddenSamples = 41

// largeRepositoryCommand compares run_command true under the sample coding-agent in a large repository, which has one
// hidden file, with the same in an empty one. It needs no cluster.
func largeRepositoryCommand(ctx context.Context) (rows []row, _ error) {
	gate, err := sampleGate("config/samples/coding-agent.yaml")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer func() { _ = sandbox.RemoveAll(dir) }()
	large, empty := filepath.Join(dir, "large"), filepath.Join(dir, "empty")
	if err := errors.Join(makeRepository(ctx, large, largeRepository), makeRepository(ctx, empty, 0)); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(large, filepath.Dir(sourcePath(100)), ".env"), []byte("SECRET"), 0o644); err != nil {
		return nil, err
	}
	for _, backend := range []string{sandbox.Bubblewrap, sandbox.Landlock} {
		r, err := compareRepositories(ctx, gate, backend, large, empty)
		if err != nil {
			return rows, fmt.Errorf("under %s: %w", backend, err)
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func sampleGate(file string) (*policy.Gate, error) {
	manifest, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%w; run the benchmark at the top of the repository", err)
	}
	object, err := yaml.YAMLToJSON(manifest)
	if err != nil {
		return nil, err
	}
	return policy.LoadGate([]json.RawMessage{object}, false)
}

func compareRepositories(ctx context.Context, gate *policy.Gate, backend, large, empty string) (row, error) {
	clients := map[string]*toolboxrpc.Client{}
	for _, workspace := range []string{large, empty} {
		scratch := workspace + backend
		if err := os.Mkdir(scratch, 0o700); err != nil {
			return row{}, err
		}
		watch := runaway.Watch{Memory: runaway.FindMemory("/sys/fs/cgroup"), Storage: runaway.NewStorage(8<<30, workspace, scratch)}
		options := toolbox.Options{Watch: watch, Sandbox: sandbox.Config{Backend: backend}}
		client, stop, err := startToolbox(ctx, workspace, scratch, scratch+".socket", options)
		if err != nil {
			return row{}, err
		}
		defer stop()
		clients[workspace] = client
	}
	times := map[string][]time.Duration{}
	for range hiddenSamples {
		for _, workspace := range []string{large, empty} {
			start := time.Now()
			if result, err := judgeAndRun(ctx, gate, clients[workspace], "true"); err != nil || result.IsError {
				return row{}, errors.Join(err, fmt.Errorf("the call failed: %s", result.Text))
			}
			times[workspace] = append(times[workspace], time.Since(start))
		}
	}
	r := medianRow("run_command true in 50,000 files / in none, "+backend, times[large], times[empty], 2)
	r.Note = "the first call took " + seconds.format(times[large][0].Seconds())
	return r, checkNewSecret(ctx, gate, clients[large], large)
}

// checkNewSecret fails if a process can read a hidden file that was made just before it started.
func checkNewSecret(ctx context.Context, gate *policy.Gate, client *toolboxrpc.Client, workspace string) error {
	source := sourcePath(largeRepository - 1)
	secret := filepath.Join(filepath.Dir(source), ".env")
	if err := os.WriteFile(filepath.Join(workspace, secret), []byte("SECRET"), 0o644); err != nil {
		return err
	}
	result, err := judgeAndRun(ctx, gate, client, "cat "+source+" "+secret)
	if err == nil && (strings.Contains(result.Text, "SECRET") || !strings.Contains(result.Text, "const value")) {
		err = fmt.Errorf("a process must read %s and not %s, but it printed: %s", source, secret, result.Text)
	}
	return errors.Join(err, os.Remove(filepath.Join(workspace, secret)))
}

// judgeAndRun takes the steps of dispatch that look at the workspace.
func judgeAndRun(ctx context.Context, gate *policy.Gate, client *toolboxrpc.Client, command string) (toolboxrpc.Result, error) {
	call := policy.Call{Tool: tool.RunCommand, Args: tool.Args{"command": command}}
	args, verdict, err := gate.Decide(call, invoke.Files(ctx, client))
	if err != nil || verdict.Action != v1alpha1.ActionAllow {
		return toolboxrpc.Result{}, errors.Join(err, fmt.Errorf("the policy does not allow %q", command))
	}
	call.Args = args
	return invoke.Runner{Toolbox: client}.Run(ctx, invoke.Job{Gate: gate, Call: call, Verdict: verdict})
}
