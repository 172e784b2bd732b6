package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

func (s *Sandbox) runBubblewrap(ctx context.Context, l *launch, cmd Command) (status int, err error) {
	if err := s.configure(ctx, l, cmd); err != nil {
		return 0, err
	}
	if cmd.Proxy != nil {
		control, finish, failure := l.attend(ctx, newProxy(cmd.Proxy).serve)
		if failure != nil {
			return 0, failure
		}
		defer func() { err = errors.Join(err, finish()) }()
		cmd.Argv = append([]string{self, helperFlag, listenRole, l.pass(control)}, cmd.Argv...)
	}
	if len(cmd.Argv) > 1 && cmd.Argv[0] == self && cmd.Argv[1] == helperFlag {
		helper, err := l.passSelf()
		if err != nil {
			return 0, err
		}
		cmd.Argv = append([]string{helper}, cmd.Argv[1:]...)
	}
	return l.run(ctx, s.config.Bwrap, cmd)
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
	tree, err := s.mountWorkspace(ctx, l, cmd)
	if err != nil {
		return err
	}
	if wrapper := gitWrapper(tree, workspace.Root, cmd); wrapper != "" {
		wrapperFD, err := l.data(wrapper)
		if err != nil {
			return err
		}
		l.add("--perms", "0555", "--file", wrapperFD, gitWrapperDir+"/git")
		cmd = cmd.withFirstInPath(gitWrapperDir)
	}
	dirs := ownDirs{home: home, tmp: "/tmp", trust: path.Dir(ScriptPath)}
	if cmd.Approved {
		dirs.tmp = approvedTmp
	}
	env, err := cmd.variables(dirs)
	if err != nil {
		return err
	}
	for name, value := range env {
		l.add("--setenv", name, value)
	}
	for name, authorities := range cmd.trustFiles() {
		trustFD, err := l.data(authorities)
		if err != nil {
			return err
		}
		l.add("--file", trustFD, path.Join(dirs.trust, name))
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

func (l *launch) run(ctx context.Context, starter []string, cmd Command) (int, error) {
	statusPipe, statusEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = statusPipe.Close() }()
	l.add("--json-status-fd", l.pass(l.own(statusEnd)))
	gateEnd, gate, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = gate.Close() }()
	l.add("--block-fd", l.pass(l.own(gateEnd)))
	optionsFD, err := l.arguments(l.options)
	if err != nil {
		return 0, err
	}
	args := append([]string{"--args", optionsFD, "--"}, cmd.Argv...)
	if l.stage != nil {
		if args, err = l.stage.wrap(l, starter, args); err != nil {
			return 0, err
		}
	}
	var complaint beginning
	bwrap := exec.Command(starter[0], slices.Concat(starter[1:], args)...)
	bwrap.Env, bwrap.ExtraFiles = []string{}, l.passed
	bwrap.Stdout = io.MultiWriter(&complaint, cmd.Output)
	bwrap.Stderr = bwrap.Stdout
	if cmd.Errors != nil {
		bwrap.Stdout, bwrap.Stderr = cmd.Output, io.MultiWriter(&complaint, cmd.Errors)
	}
	bwrap.Stdin = cmd.input()
	// The output could be held open by another sandbox, to which this one has sent the descriptor.
	bwrap.WaitDelay = drainTime

	// --die-with-parent watches the thread that started bubblewrap, so that thread must stay ours.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := bwrap.Start(); err != nil {
		return 0, err
	}
	l.closeFiles()
	status, started, err := supervise(ctx, json.NewDecoder(statusPipe), gate)
	if err != nil {
		_ = bwrap.Process.Kill()
	}
	waitErr := bwrap.Wait()
	started.reap()
	switch {
	case err != nil && (len(complaint) == 0 || ctx.Err() != nil):
		return 0, err
	case err != nil, status == nil && len(complaint) > 0 && bwrap.ProcessState.ExitCode() == 1:
		// With another code bubblewrap was killed, and the output may be the command's.
		return 0, errors.New(strings.TrimSpace(string(complaint)))
	case status == nil:
		return 0, fmt.Errorf("bwrap gave no reason: %w", waitErr)
	}
	return *status, nil
}

// supervise follows bubblewrap's reports until the command or ctx ends, and then kills the sandbox.
// The command starts when gate is closed. The status is nil if the command was not started.
func supervise(ctx context.Context, reports *json.Decoder, gate io.Closer) (*int, *initProcess, error) {
	var first, last report
	if reports.Decode(&first) != nil {
		return nil, nil, nil
	}
	process, err := findInit(first.ChildPID)
	if err != nil {
		// It still waits at the gate, so the id is still its own. It must not be let through unwatched.
		return nil, nil, errors.Join(err, unix.Kill(first.ChildPID, unix.SIGKILL))
	}
	defer process.kill()
	if process != nil {
		if err := restrain(first.ChildPID, maxTasks); err != nil {
			return nil, process, err
		}
	}
	_ = gate.Close()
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
