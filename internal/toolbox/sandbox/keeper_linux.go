package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Under Landlock a call has two helpers. The keeper stands in for a PID namespace: it adopts all that
// the call starts, and ends it. Its child confines itself and becomes the command. Both inherit these.
const (
	controlFD = 3 + iota
	rulesetFD
	ordersFD
)

const censusInterval = 50 * time.Millisecond

// orders tell the confining helper what to become.
type orders struct {
	Argv []string
	Env  map[string]string
	// Listings is set if the broker has directories to open.
	Listings bool
}

func helperArgv(role string) []string {
	return []string{self, helperFlag, role, strconv.Itoa(controlFD)}
}

// keep exits with the command's status once all of its processes are gone. SIGTERM ends them early.
func keep() error {
	ended, stopped := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	signal.Notify(stopped, unix.SIGTERM)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopting the call's processes: %w", err)
	}
	if err := scopeSignals(); err != nil {
		return fmt.Errorf("keeping signals within the call: %w", err)
	}
	command, err := syscall.ForkExec(self, helperArgv(confineRole), &syscall.ProcAttr{
		Files: []uintptr{0, 1, 2, controlFD, rulesetFD, ordersFD},
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		return fmt.Errorf("starting the helper: %w", err)
	}
	status := watch(command, ended, stopped)
	// All that this thread may signal is the call's, and no fork can slip past a signal to all.
	_ = unix.Kill(-1, unix.SIGKILL)
	for !errors.Is(err, unix.ECHILD) {
		_, err = unix.Wait4(-1, nil, unix.WALL, nil)
	}
	syscall.Exit(status)
	return nil
}

// scopeSignals leaves this thread able to signal only what it starts from now on, and makes sure of it.
func scopeSignals() error {
	// Every layer of Landlock forbids moves between directories unless it allows them.
	rules, err := newRuleset(landlock.RulesetAttr{HandledAccessFS: landlock.AccessFSRefer, Scoped: landlock.ScopeSignal})
	if err != nil {
		return err
	}
	defer func() { _ = rules.Close() }()
	if err := errors.Join(rules.allowPath("/", landlock.AccessFSRefer), enforce(int(rules.Fd()))); err != nil {
		return err
	}
	if !errors.Is(unix.Kill(os.Getppid(), 0), unix.EPERM) {
		return errors.New("the kernel does not enforce Landlock's scope")
	}
	return nil
}

// watch reaps orphans until the call is over, and returns its status.
func watch(command int, ended, stopped <-chan os.Signal) int {
	const signalled, killed = 128, 128 + int(unix.SIGKILL)
	census := time.Tick(censusInterval)
	for {
		select {
		case <-stopped:
			return killed
		case <-census:
			if countTasks() > maxTasks {
				// This comes first, as the call may be keeping the pipe full.
				_ = unix.Kill(-1, unix.SIGKILL)
				fmt.Fprintf(os.Stderr, "Killed: the call had more than %d processes and threads.\n", maxTasks)
				return killed
			}
		case <-ended:
		}
		for range maxTasks {
			var status unix.WaitStatus
			pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
			if pid <= 0 {
				break
			}
			if pid == command && status.Signaled() {
				return signalled + int(status.Signal())
			}
			if pid == command {
				return status.ExitStatus()
			}
		}
	}
}

// countTasks counts the threads of the processes that this thread may signal.
func countTasks() (tasks int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var threads unix.Stat_t
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && unix.Kill(pid, 0) == nil && unix.Stat("/proc/"+entry.Name()+"/task", &threads) == nil {
			// A directory has two links more than it has directories.
			tasks += int(threads.Nlink) - 2
		}
	}
	return tasks
}

// confineAndBecome confines this thread, and has it become the command.
func confineAndBecome() error {
	var o orders
	if err := json.NewDecoder(io.NewSectionReader(os.NewFile(ordersFD, "orders"), 0, 1<<30)).Decode(&o); err != nil {
		return fmt.Errorf("reading the command: %w", err)
	}
	for name, value := range o.Env {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("setting %q: %w", name, err)
		}
	}
	// The kernel counts the user's tasks in all pods of the node, so its limit is only a backstop for the census.
	onNode, err := tasksOnNode()
	if err != nil {
		return fmt.Errorf("counting the node's processes: %w", err)
	}
	if err := errors.Join(restrain(os.Getpid(), onNode+2*maxTasks), withholdDescriptors()); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := enforce(rulesetFD); err != nil {
		return fmt.Errorf("enforcing the Landlock rules: %w", err)
	}
	requests, err := installFilter(landlockRules(o.Listings))
	if err == nil {
		err = handOver(controlFD, requests)
	}
	if err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	return become(o.Argv)
}

func tasksOnNode() (uint64, error) {
	load, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(load), "/")
	total, _, _ := strings.Cut(rest, " ")
	return strconv.ParseUint(total, 10, 64)
}
