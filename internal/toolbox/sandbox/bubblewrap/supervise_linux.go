package bubblewrap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
)

// report is a line on bubblewrap's status descriptor. The first has the pid of the sandbox's init process. The second
// has the command's exit code, and comes only if the command was started.
type report struct {
	ChildPID int  `json:"child-pid"`
	ExitCode *int `json:"exit-code"`
}

// run starts bubblewrap with the collected options, and waits until the sandbox has ended.
func (l *launch) run(ctx context.Context, command []string, p backend.Process) (int, error) {
	statusPipe, statusEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = statusPipe.Close() }()
	l.add("--json-status-fd", l.pass(l.Own(statusEnd)))
	startEnd, startSignal, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = startSignal.Close() }()
	l.add("--block-fd", l.pass(l.Own(startEnd)))
	optionsFD, err := l.arguments(l.options)
	if err != nil {
		return 0, err
	}
	args := append([]string{"--args", optionsFD, "--"}, p.Argv...)
	if l.overlays != nil {
		if args, err = l.overlays.wrap(l, command, args); err != nil {
			return 0, err
		}
	}
	var message outputHead
	bwrap := exec.Command(command[0], slices.Concat(command[1:], args)...)
	bwrap.Env, bwrap.ExtraFiles = []string{}, l.passed
	bwrap.Stdout = io.MultiWriter(&message, p.Output)
	bwrap.Stderr = bwrap.Stdout
	if p.Errors != nil {
		bwrap.Stdout, bwrap.Stderr = p.Output, io.MultiWriter(&message, p.Errors)
	}
	bwrap.Stdin = p.Input
	bwrap.WaitDelay = backend.DrainTimeout

	// --die-with-parent fires when the thread that started bubblewrap exits, so the Go runtime must not retire that
	// thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := bwrap.Start(); err != nil {
		return 0, err
	}
	l.CloseFiles()
	status, started, err := supervise(ctx, json.NewDecoder(statusPipe), startSignal)
	if err != nil {
		_ = bwrap.Process.Kill()
	}
	waitErr := bwrap.Wait()
	started.reap()
	switch {
	case err != nil && (len(message) == 0 || ctx.Err() != nil):
		return 0, err
	case err != nil, status == nil && len(message) > 0 && bwrap.ProcessState.ExitCode() == 1:
		// bubblewrap exits with 1 when it fails. With any other code it was killed, and the output may be the
		// command's.
		return 0, errors.New(strings.TrimSpace(string(message)))
	case status == nil:
		return 0, fmt.Errorf("bwrap gave no reason: %w", waitErr)
	}
	return *status, nil
}

// supervise reads bubblewrap's reports until the command or ctx ends, and then kills the sandbox. bubblewrap starts the
// command when supervise closes startSignal. The status is nil if the command was not started.
func supervise(ctx context.Context, reports *json.Decoder, startSignal io.Closer) (*int, *initProcess, error) {
	var first, last report
	if reports.Decode(&first) != nil {
		return nil, nil, nil
	}
	process, err := findInit(first.ChildPID)
	if err != nil {
		// The init process is still blocked, so its pid cannot have been reused. Kill it, or it would start
		// unsupervised.
		return nil, nil, errors.Join(err, unix.Kill(first.ChildPID, unix.SIGKILL))
	}
	defer process.kill()
	if process != nil {
		if err := backend.SetLimits(first.ChildPID, backend.MaxTasks); err != nil {
			return nil, process, err
		}
	}
	_ = startSignal.Close()
	stop := context.AfterFunc(ctx, process.kill)
	_ = reports.Decode(&last)
	if !stop() {
		return nil, process, ctx.Err()
	}
	return last.ExitCode, process, nil
}

// initProcess is PID 1 of a sandbox's PID namespace. When it dies, the kernel kills all other processes there, and it
// ends only after they have. A nil *initProcess has already ended.
type initProcess struct{ pidfd *os.File }

func findInit(pid int) (*initProcess, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("watching the sandbox: %w", err)
	}
	return &initProcess{os.NewFile(uintptr(fd), "pidfd")}, nil
}

func (p *initProcess) kill() {
	p.use(func(fd int) { _ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) })
}

// reap waits for the init process to end. If bubblewrap exited first and the toolbox is PID 1, the init process has
// become our child, and would otherwise stay a zombie.
func (p *initProcess) reap() {
	p.use(func(fd int) {
		var err error = unix.EINTR
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		}
		_ = unix.Waitid(unix.P_PIDFD, fd, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG, nil)
		_ = p.pidfd.Close()
	})
}

// use calls f with the descriptor, unless it has been closed.
func (p *initProcess) use(f func(fd int)) {
	if p == nil {
		return
	}
	if conn, err := p.pidfd.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// outputHead keeps the start of the output, which is bubblewrap's error message if the command did not run.
type outputHead []byte

func (b *outputHead) Write(data []byte) (int, error) {
	const limit = 1 << 10
	*b = append(*b, data[:min(len(data), limit-len(*b))]...)
	return len(data), nil
}
