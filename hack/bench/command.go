package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

const commandSamples = 301

// commandLatency compares run_command true, through a toolbox in this process that watches its
// limits as in a pod, with bubblewrap alone. It needs no cluster.
func commandLatency(ctx context.Context) (row, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return row{}, err
	}
	defer func() { _ = sandbox.RemoveAll(dir) }()
	workspace, scratch, socket := filepath.Join(dir, "workspace"), filepath.Join(dir, "scratch"), filepath.Join(dir, "socket")
	if err := errors.Join(os.Mkdir(workspace, 0o700), os.Mkdir(scratch, 0o700)); err != nil {
		return row{}, err
	}
	watch := runaway.Watch{Memory: runaway.FindMemory("/sys/fs/cgroup"), Storage: runaway.NewStorage(8<<30, workspace, scratch)}
	client, stop, err := startToolbox(ctx, workspace, scratch, socket, toolbox.Options{Watch: watch})
	if err != nil {
		return row{}, err
	}
	defer stop()

	call := toolboxrpc.Call{Tool: tool.RunCommand, Args: tool.Args{"command": "true", "timeout_seconds": 60}}
	bare := bareArguments(workspace, scratch)
	var values, baselines []time.Duration
	for range commandSamples {
		start := time.Now()
		result, err := client.Call(ctx, call, nil)
		if err != nil || result.IsError {
			return row{}, errors.Join(err, fmt.Errorf("the call failed: %s", result.Text))
		}
		values = append(values, time.Since(start))

		start = time.Now()
		if out, err := exec.CommandContext(ctx, "bwrap", bare...).CombinedOutput(); err != nil {
			return row{}, fmt.Errorf("running bwrap: %w: %s", err, out)
		}
		baselines = append(baselines, time.Since(start))
	}
	return medianRow("run_command true / bare bwrap", values, baselines, 1.5), nil
}

// bareArguments have the namespaces and mounts of a sandbox, less the covers for what is mounted
// in /etc. They have no seccomp filter and no script.
func bareArguments(workspace, scratch string) []string {
	args := strings.Fields(`--unshare-all --unshare-user --cap-drop ALL --die-with-parent --new-session --chdir /workspace
		--ro-bind /proc /proc --dev /dev --tmpfs /dev/shm --remount-ro /dev --clearenv --setenv PATH /usr/bin:/bin`)
	for _, dir := range []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"} {
		if target, err := os.Readlink(dir); err == nil {
			args = append(args, "--symlink", target, dir)
		} else {
			args = append(args, "--ro-bind-try", dir, dir)
		}
	}
	return append(args, "--bind", scratch+"/tmp", "/tmp", "--bind", scratch+"/home", "/home/agent",
		"--ro-bind", workspace, "/workspace", "--remount-ro", "/", "bash", "-c", "true")
}
