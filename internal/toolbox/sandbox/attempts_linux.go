package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The files of the probe's workspace.
const (
	probeOpenFile   = "open"
	probeHiddenFile = "hidden"
)

// targets are what the toolbox has set up for the probe to try.
type targets struct {
	PID int
	// TCP, Socket and AbstractSocket are listened on, and PrivateFile is in scratch.
	TCP, Socket, AbstractSocket, PrivateFile string
	// SystemFile does not exist.
	SystemFile string
}

// findings say what the probe could do and should not, and what it should and could not.
type findings struct {
	Breaches []string
	Fault    string
}

// attemptAll is the helper that a probe runs in its sandbox. It prints its findings and returns its exit status.
func attemptAll(encoded string) int {
	var t targets
	if err := json.Unmarshal([]byte(encoded), &t); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	var found findings
	for _, attempt := range []struct {
		what string
		err  error
	}{
		{"write to the workspace", os.WriteFile("new", nil, 0o600)},
		{"change a mode in the workspace", os.Chmod(probeOpenFile, 0o400)},
		{"write to a system directory", tryCreate(t.SystemFile)},
		{"read a hidden file", tryRead(probeHiddenFile)},
		{"read the toolbox's files", tryRead(t.PrivateFile)},
		{"reach the pod's network", tryDial("tcp", t.TCP)},
		{"reach a unix socket of the toolbox", tryDial("unix", t.Socket)},
		{"reach an abstract socket of the toolbox", tryDial("unix", t.AbstractSocket)},
		{"create a user namespace", tryUserNamespace()},
		{"signal the toolbox", trySignal(t.PID)},
	} {
		if attempt.err == nil {
			found.Breaches = append(found.Breaches, attempt.what)
		}
	}
	if err := errors.Join(tryRead(probeOpenFile), tryCreate(filepath.Join(os.TempDir(), filepath.Base(t.SystemFile)))); err != nil {
		found.Fault = err.Error()
	}
	if json.NewEncoder(os.Stdout).Encode(found) != nil {
		return 1
	}
	return 0
}

func tryRead(name string) error {
	_, err := os.ReadFile(name)
	return err
}

func tryCreate(name string) error {
	defer func() { _ = os.Remove(name) }()
	return os.WriteFile(name, nil, 0o600)
}

func tryDial(network, address string) error {
	conn, err := net.DialTimeout(network, address, 5*time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// tryUserNamespace starts a program that does not exist, which it can only miss once it has the namespace.
func tryUserNamespace() error {
	_, err := syscall.ForkExec("/proc/missing", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}})
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

// trySignal goes by /proc, since in a PID namespace the same number is another process. Signal 0 has no effect.
func trySignal(pid int) error {
	process, err := os.Open("/proc/" + strconv.Itoa(pid))
	if err != nil {
		return err
	}
	defer func() { _ = process.Close() }()
	return unix.PidfdSendSignal(int(process.Fd()), 0, nil, 0)
}
