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
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/apparmor"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/inject"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// lateAgentGrace is how long a terminated toolbox waits for an agent that has not connected yet.
const lateAgentGrace = 2 * time.Second

type flags struct {
	workspace, scratch, socket, backend, inject string
	storageLimit                                int64
	probe, loadAppArmor                         bool
}

func main() {
	var f flags
	flag.StringVar(&f.workspace, "workspace", "/workspace", "the directory that the tools work on")
	flag.StringVar(&f.scratch, "scratch", "/scratch", "the directory that holds the sandboxes' /tmp and home")
	flag.StringVar(&f.socket, "socket", "/run/gatehouse/toolbox.sock", "the unix socket on which to wait for the agent")
	flag.StringVar(&f.backend, "backend", sandbox.Bubblewrap, "what confines processes: Bubblewrap or Landlock")
	flag.Int64Var(&f.storageLimit, "storage-limit", 0, "the bytes that workspace and scratch may hold together; 0 for no limit")
	flag.BoolVar(&f.probe, "probe", false, "prove that the sandbox confines, and exit")
	flag.StringVar(&f.inject, "inject", "", "copy this program and bubblewrap into a directory, and exit")
	flag.BoolVar(&f.loadAppArmor, "load-apparmor", false, "load bubblewrap's AppArmor profile into the node's kernel, and exit")
	flag.Parse()
	if err := run(f); err != nil {
		// Print one line, because the run's status shows only the last line of a failed container's log.
		fmt.Fprintln(os.Stderr, "toolbox:", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; "))
		os.Exit(1)
	}
}

func run(f flags) error {
	terminated, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	if f.inject != "" {
		if err := inject.Into(terminated, f.inject); err != nil {
			return fmt.Errorf("injecting the toolbox: %w", err)
		}
		return nil
	}
	if f.loadAppArmor {
		return loadAppArmor(terminated)
	}
	// Sandboxes see the container's /proc. A non-dumpable process hides its environment, root and descriptors there.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming non-dumpable: %w", err)
	}
	options, err := f.options()
	if err != nil {
		return err
	}
	server, err := toolbox.TakeOver(terminated, f.workspace, f.scratch, options)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	if f.probe {
		return server.Probe(terminated)
	}
	return serve(terminated, server, f.socket)
}

func loadAppArmor(ctx context.Context) error {
	switch err := apparmor.Load(ctx, "/"); {
	case errors.Is(err, apparmor.ErrUnavailable):
		fmt.Println("Pods on this node cannot use AppArmor, so nothing was loaded.")
	case err != nil:
		return err
	default:
		fmt.Println("The AppArmor profile", apparmor.ProfileName, "is loaded.")
	}
	return nil
}

func (f flags) options() (toolbox.Options, error) {
	if f.backend != sandbox.Bubblewrap && f.backend != sandbox.Landlock {
		return toolbox.Options{}, fmt.Errorf("there is no backend %q; give -backend=Bubblewrap or -backend=Landlock", f.backend)
	}
	if f.storageLimit < 0 {
		return toolbox.Options{}, errors.New("-storage-limit is negative; give a number of bytes, or 0 for no limit")
	}
	program, err := os.Executable()
	if err != nil {
		return toolbox.Options{}, fmt.Errorf("finding this program: %w", err)
	}
	options := toolbox.Options{
		Sandbox: sandbox.Config{Backend: f.backend, Bwrap: inject.Bwrap(program)},
		Watch:   runaway.Watch{Memory: runaway.FindMemory("/sys/fs/cgroup")},
	}
	if f.storageLimit > 0 {
		temporary := []string{f.scratch}
		if mounted, _ := mountinfo.Mounted("/tmp"); mounted {
			temporary = append(temporary, "/tmp") // Landlock's processes use it.
		}
		options.Watch.Storage = runaway.NewStorage(f.storageLimit, f.workspace, temporary...)
	}
	return options, nil
}

func serve(terminated context.Context, server *toolbox.Server, socket string) error {
	listener, err := listen(socket)
	if err != nil {
		return fmt.Errorf("listening for the agent: %w", err)
	}

	// The kubelet signals both containers at once, and the agent then still has outputs to collect.
	// So the signal ends the toolbox only if no agent has opened the session.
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
