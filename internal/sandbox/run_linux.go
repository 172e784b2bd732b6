package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Run runs cmd and returns its exit status, which is 128 plus the signal if one ended it. When Run
// returns, every process that cmd started is gone. An error is that of ctx, or says why cmd did not start.
func (s *Sandbox) Run(ctx context.Context, cmd Command) (int, error) {
	return s.run(ctx, cmd, nil)
}

func (s *Sandbox) run(ctx context.Context, cmd Command, stage *stage) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	l := launch{stage: stage}
	defer func() {
		l.closeFiles()
		s.placeholders.release(l.held)
	}()
	status, err := 0, s.configure(ctx, &l, cmd)
	if err == nil {
		status, err = l.run(ctx, cmd)
	}
	if err != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if err != nil {
		return 0, fmt.Errorf("the sandbox cannot start: %w", err)
	}
	return status, nil
}

func (s *Sandbox) configure(ctx context.Context, l *launch, cmd Command) error {
	base, err := s.base()
	if err != nil {
		return err
	}
	l.add(base...)
	if err := s.mountScratch(l, cmd); err != nil {
		return err
	}
	if err := s.mountWorkspace(ctx, l, cmd); err != nil {
		return err
	}
	for name, value := range cmd.Env {
		l.add("--setenv", name, value)
	}
	if cmd.Outbox != nil {
		l.add("--bind", cmd.Outbox.dir.Name(), OutboxPath)
	}
	program, err := filter()
	if err != nil {
		return err
	}
	filterFD, err := l.data(string(program))
	if err != nil {
		return err
	}
	scriptFD, err := l.data(cmd.Script)
	if err != nil {
		return err
	}
	l.add("--seccomp", filterFD, "--file", scriptFD, ScriptPath, "--remount-ro", "/")
	return nil
}

// report is a line of bubblewrap's status: first the pid of the sandbox's init process, and then,
// only if the command was started, its exit code.
type report struct {
	ChildPID int  `json:"child-pid"`
	ExitCode *int `json:"exit-code"`
}

func (l *launch) run(ctx context.Context, cmd Command) (int, error) {
	statusPipe, statusEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = statusPipe.Close() }()
	l.add("--json-status-fd", l.pass(l.own(statusEnd)))
	optionsFD, err := l.arguments(l.options)
	if err != nil {
		return 0, err
	}
	args := append([]string{"--args", optionsFD, "--"}, cmd.Argv...)
	if l.stage != nil {
		if args, err = l.stage.wrap(l, args); err != nil {
			return 0, err
		}
	}
	var complaint beginning
	bwrap := exec.Command("bwrap", args...)
	bwrap.Env, bwrap.ExtraFiles = []string{}, l.passed
	bwrap.Stdout = io.MultiWriter(&complaint, cmd.Output)
	bwrap.Stderr = bwrap.Stdout
	if cmd.Errors != nil {
		bwrap.Stdout, bwrap.Stderr = cmd.Output, io.MultiWriter(&complaint, cmd.Errors)
	}
	if len(cmd.Input) > 0 {
		bwrap.Stdin = bytes.NewReader(cmd.Input)
	}
	// The output could be held open by another sandbox, to which this one has sent the descriptor.
	bwrap.WaitDelay = 3 * time.Second

	// --die-with-parent watches the thread that started bubblewrap, so that thread must stay ours.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := bwrap.Start(); err != nil {
		return 0, err
	}
	l.closeFiles()
	status, started, err := supervise(ctx, json.NewDecoder(statusPipe))
	if err != nil {
		_ = bwrap.Process.Kill()
	}
	waitErr := bwrap.Wait()
	started.reap()
	switch {
	case err != nil:
		return 0, err
	case status == nil && len(complaint) > 0 && bwrap.ProcessState.ExitCode() == 1:
		// With another code bubblewrap was killed, and the output may be the command's.
		return 0, errors.New(strings.TrimSpace(string(complaint)))
	case status == nil:
		return 0, fmt.Errorf("bwrap gave no reason: %w", waitErr)
	}
	return *status, nil
}

// supervise follows bubblewrap's reports until the command or ctx ends, and then kills the sandbox.
// The status is nil if the command was not started.
func supervise(ctx context.Context, reports *json.Decoder) (*int, *initProcess, error) {
	var first, last report
	if reports.Decode(&first) != nil {
		return nil, nil, nil
	}
	process, err := findInit(first.ChildPID)
	if err != nil {
		return nil, nil, err
	}
	defer process.kill()
	stop := context.AfterFunc(ctx, process.kill)
	_ = reports.Decode(&last)
	if !stop() {
		return nil, process, ctx.Err()
	}
	return last.ExitCode, process, nil
}

// initProcess is the first process of a sandbox's PID namespace. The kernel kills all others when
// it dies, and lets it end only after them. A nil one has ended already.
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

// reap waits for the process to end. bubblewrap may exit before it, and where we are PID 1 it has
// then become our child, which would stay a zombie.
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

// beginning keeps the start of the output, which is bubblewrap's own if the command did not run.
type beginning []byte

func (b *beginning) Write(data []byte) (int, error) {
	const limit = 1 << 10
	*b = append(*b, data[:min(len(data), limit-len(*b))]...)
	return len(data), nil
}
