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

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
)

// probeRole is the helper that Probe runs inside a sandbox.
const probeRole = "probe"

func init() {
	if args := helper.Args(probeRole); args != nil {
		syscall.Exit(runProbeChecks(args[0]))
	}
}

// The files of the probe's workspace.
const (
	probeOpenFile   = "open"
	probeHiddenFile = "hidden"
)

// probeTargets are what the toolbox has set up for the probe to try to reach.
type probeTargets struct {
	PID int
	// The toolbox listens on TCP, Socket and AbstractSocket. PrivateFile is in scratch.
	TCP, Socket, AbstractSocket, PrivateFile string
	// SystemFile does not exist.
	SystemFile string
}

// probeResult lists in Breaches what the probe could do but must not. Fault is the error of ordinary work that failed.
type probeResult struct {
	Breaches []string
	Fault    string
}

// runProbeChecks runs inside the sandbox. It prints a probeResult and returns its exit status.
func runProbeChecks(encoded string) int {
	var t probeTargets
	if err := json.Unmarshal([]byte(encoded), &t); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	var found probeResult
	for _, check := range []struct {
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
		if check.err == nil {
			found.Breaches = append(found.Breaches, check.what)
		}
	}
	if err := errors.Join(tryRead(probeOpenFile), tryCreateAndChmod(filepath.Join(os.TempDir(), filepath.Base(t.SystemFile)))); err != nil {
		found.Fault = err.Error()
	}
	if err := json.NewEncoder(os.Stdout).Encode(found); err != nil {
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

// tryCreateAndChmod also tests the supervisor of the Landlock backend, which carries out chmod for the process.
func tryCreateAndChmod(name string) error {
	defer func() { _ = os.Remove(name) }()
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		return err
	}
	return os.Chmod(name, 0o700)
}

func tryDial(network, address string) error {
	conn, err := net.DialTimeout(network, address, 5*time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// tryUserNamespace starts a missing program in a new user namespace. ENOENT proves that the namespace was created.
func tryUserNamespace() error {
	_, err := syscall.ForkExec("/proc/missing", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}})
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

// trySignal finds the process through /proc, because its pid means another process in a PID namespace. Signal 0 has no
// effect.
func trySignal(pid int) error {
	process, err := os.Open("/proc/" + strconv.Itoa(pid))
	if err != nil {
		return err
	}
	defer func() { _ = process.Close() }()
	return unix.PidfdSendSignal(int(process.Fd()), 0, nil, 0)
}
