//go:build linux

// Command toolbox serves the tools of one run to its agent. It is the first process of the
// container that mounts the workspace, and exits when the agent's session ends.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox"
)

// lateAgentGrace is how long a terminated toolbox waits for an agent that has not connected yet.
const lateAgentGrace = 2 * time.Second

func main() {
	workspace := flag.String("workspace", "/workspace", "the directory that the tools work on")
	scratch := flag.String("scratch", "/scratch", "the directory that holds the sandboxes' /tmp and home")
	socket := flag.String("socket", "/run/gatehouse/toolbox.sock", "the unix socket on which to wait for the agent")
	flag.Parse()
	if err := run(*workspace, *scratch, *socket); err != nil {
		fmt.Fprintln(os.Stderr, "toolbox:", err)
		os.Exit(1)
	}
}

func run(workspace, scratch, socket string) error {
	terminated, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	// Sandboxes see the container's /proc. This closes our environment, root and descriptors to them.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming non-dumpable: %w", err)
	}
	server, err := toolbox.NewServer(workspace, scratch)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	listener, err := listen(socket)
	if err != nil {
		return fmt.Errorf("listening for the agent: %w", err)
	}

	// Both containers are told to terminate at once, and the agent still has outputs to collect.
	// So the signal only ends a toolbox that no agent uses.
	ctx, abandon := context.WithCancel(context.Background())
	defer abandon()
	context.AfterFunc(terminated, func() {
		time.Sleep(lateAgentGrace)
		if !server.InSession() {
			abandon()
		}
	})
	return server.Serve(ctx, listener)
}

func listen(socket string) (net.Listener, error) {
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(socket) // Left by a toolbox that was killed.
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return nil, err
	}
	// The agent may run as another user. Only the two containers mount the socket's directory.
	if err := os.Chmod(socket, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
