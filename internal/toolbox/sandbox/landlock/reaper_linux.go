package landlock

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

	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/seccomp"
)

// Each call has two helpers. The reaper replaces a PID namespace: it adopts the orphans of the call, and kills all of
// its processes at the end. Its child confines itself and execs the command. Both inherit these descriptors.
const (
	controlFD = 3 + iota
	rulesetFD
	specFD
)

const reaperRole, confineRole = "reap", "confine"

func init() {
	helper.Run(reaperRole, func(int, []string) error { return reap() })
	helper.Run(confineRole, func(int, []string) error { return confineAndExec() })
}

// countInterval is how often the reaper counts the call's tasks.
const countInterval = 50 * time.Millisecond

// execSpec tells the confining helper which command to exec.
type execSpec struct {
	Argv []string
	Env  map[string]string
	// OpensDirs is set if the supervisor must open some directories on behalf of the process.
	OpensDirs bool
}

func helperArgv(role string) []string {
	return helper.Argv(role, strconv.Itoa(controlFD))
}

// reap runs the command, and exits with its status once all of the call's processes have ended. SIGTERM kills them.
func reap() error {
	ended, stopped := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	signal.Notify(stopped, unix.SIGTERM)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopting the call's processes: %w", err)
	}
	if err := scopeSignals(); err != nil {
		return fmt.Errorf("keeping signals within the call: %w", err)
	}
	command, err := syscall.ForkExec(helper.Self, helperArgv(confineRole), &syscall.ProcAttr{
		Files: []uintptr{0, 1, 2, controlFD, rulesetFD, specFD},
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		return fmt.Errorf("starting the helper: %w", err)
	}
	status := waitForCommand(command, ended, stopped)
	// This thread can signal only the call's processes, and kill(-1) cannot miss a process that is forking.
	_ = unix.Kill(-1, unix.SIGKILL)
	for !errors.Is(err, unix.ECHILD) {
		_, err = unix.Wait4(-1, nil, unix.WALL, nil)
	}
	syscall.Exit(status)
	return nil
}

// scopeSignals limits the signals of this thread to the processes that it starts from now on, and verifies the limit.
func scopeSignals() error {
	// Each Landlock ruleset forbids moves between directories unless it explicitly allows them.
	rules, err := newRuleset(llsyscall.RulesetAttr{HandledAccessFS: llsyscall.AccessFSRefer, Scoped: llsyscall.ScopeSignal})
	if err != nil {
		return err
	}
	defer func() { _ = rules.Close() }()
	if err := errors.Join(rules.allowPath("/", llsyscall.AccessFSRefer), enforce(int(rules.Fd()))); err != nil {
		return err
	}
	if !errors.Is(unix.Kill(os.Getppid(), 0), unix.EPERM) {
		return errors.New("the kernel does not enforce Landlock's scope")
	}
	return nil
}

// waitForCommand reaps orphans until the command ends or must be killed, and returns its exit status.
func waitForCommand(command int, ended, stopped <-chan os.Signal) int {
	const signalled, killed = 128, 128 + int(unix.SIGKILL)
	count := time.Tick(countInterval)
	for {
		select {
		case <-stopped:
			return killed
		case <-count:
			if countTasks() > backend.MaxTasks {
				// Kill before printing, as the call may be keeping the pipe full.
				_ = unix.Kill(-1, unix.SIGKILL)
				fmt.Fprintf(os.Stderr, "Killed: the call had more than %d processes and threads.\n", backend.MaxTasks)
				return killed
			}
		case <-ended:
		}
		for range backend.MaxTasks {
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
			// A directory's link count is the number of its subdirectories plus two.
			tasks += int(threads.Nlink) - 2
		}
	}
	return tasks
}

// confineAndExec confines this thread and execs the command.
func confineAndExec() error {
	var spec execSpec
	if err := json.NewDecoder(io.NewSectionReader(os.NewFile(specFD, "spec"), 0, 1<<30)).Decode(&spec); err != nil {
		return fmt.Errorf("reading the command: %w", err)
	}
	for name, value := range spec.Env {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("setting %q: %w", name, err)
		}
	}
	// RLIMIT_NPROC counts the user's tasks in all pods of the node, so it is only a backstop for the reaper's own
	// count.
	onNode, err := tasksOnNode()
	if err != nil {
		return fmt.Errorf("counting the node's processes: %w", err)
	}
	if err := errors.Join(backend.SetLimits(os.Getpid(), onNode+2*backend.MaxTasks), helper.CloseAllOnExec()); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := enforce(rulesetFD); err != nil {
		return fmt.Errorf("enforcing the Landlock rules: %w", err)
	}
	requests, err := seccomp.Install(filterRules(spec.OpensDirs))
	if err == nil {
		err = helper.SendFD(controlFD, requests)
	}
	if err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	return helper.Exec(spec.Argv)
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
