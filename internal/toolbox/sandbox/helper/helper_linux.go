// Package helper starts this same program again to do the steps that must happen inside a sandbox, so that the image
// need not provide any tool. A helper is started with a marker flag, a role, and the arguments of the role.
//
// A package that defines a role calls Run from its init function. Init functions run before main, and locked to the
// main thread, which matters because Landlock and seccomp apply to the calling thread.
//
// Each start of a helper first initializes the packages that its role imports. So those packages must not import
// policy/tool, which takes milliseconds to compile its schemas.
package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Self is the path of this program.
const Self = "/proc/self/exe"

const flag = "--gatehouse-sandbox-helper"

// Argv returns the command line that starts a helper in a role. A role takes at least one argument.
func Argv(role string, args ...string) []string { return append([]string{Self, flag, role}, args...) }

// IsArgv reports whether a command line came from Argv.
func IsArgv(argv []string) bool { return len(argv) > 1 && argv[0] == Self && argv[1] == flag }

// Args returns the arguments of the role if this process was started in that role, and otherwise nil.
func Args(role string) []string {
	if len(os.Args) < 4 || os.Args[1] != flag || os.Args[2] != role {
		return nil
	}
	return os.Args[3:]
}

// Run does nothing unless this process was started in the role. Then it calls main, and never returns. The first
// argument of the role is the descriptor of the socket from NewControlSocket. main must exec, exit, or return an error,
// which Run sends on that socket.
func Run(role string, main func(control int, args []string) error) {
	args := Args(role)
	if args == nil {
		return
	}
	if control, err := strconv.Atoi(args[0]); err == nil {
		unix.CloseOnExec(control)
		err = main(control, args[1:])
		_, _ = unix.Write(control, []byte(err.Error()))
	}
	syscall.Exit(1)
}

// Exec replaces the helper with a command. Its errors read like those of bubblewrap.
func Exec(argv []string) error {
	program, err := exec.LookPath(argv[0])
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("execvp %s: No such file or directory", argv[0])
	}
	if err == nil || errors.Is(err, exec.ErrDot) {
		err = syscall.Exec(program, argv, os.Environ())
	}
	return fmt.Errorf("execvp %s: %w", argv[0], err)
}

// SendFD sends a descriptor to the toolbox on the control socket.
func SendFD(control, fd int) error {
	return unix.Sendmsg(control, []byte{0}, unix.UnixRights(fd), nil, 0)
}

// NewControlSocket returns the helper's end of a new socket, which the caller must close. The helper sends on it either
// a descriptor, with which serve is called, or the reason why it failed. Call finish when the sandbox has ended; it
// returns that reason.
func NewControlSocket(ctx context.Context, serve func(context.Context, *os.File)) (end *os.File, finish func() error, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("connecting to the helper: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var (
		running sync.WaitGroup
		failure error
	)
	running.Go(func() {
		for {
			text, rights := make([]byte, 1<<10), make([]byte, unix.CmsgSpace(4))
			n, rightsLen, _, _, err := unix.Recvmsg(pair[0], text, rights, unix.MSG_CMSG_CLOEXEC)
			switch file := receivedFile(rights[:max(rightsLen, 0)]); {
			case errors.Is(err, unix.EINTR):
			case err != nil || n == 0:
				return
			case file == nil:
				failure = errors.New(string(text[:n]))
			default:
				running.Go(func() {
					defer func() { _ = file.Close() }()
					serve(ctx, file)
				})
			}
		}
	})
	return os.NewFile(uintptr(pair[1]), "control"), func() error {
		// Messages that were already sent can still be read after the shutdown.
		_ = unix.Shutdown(pair[0], unix.SHUT_RD)
		cancel()
		running.Wait()
		_ = unix.Close(pair[0])
		return failure
	}, nil
}

func receivedFile(rights []byte) *os.File {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil || len(messages) == 0 {
		return nil
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil
	}
	return os.NewFile(uintptr(fds[0]), "received")
}

// CloseAllOnExec marks every descriptor above standard error close-on-exec. Otherwise Go and bubblewrap would pass the
// descriptors that this process inherited on to the sandbox.
func CloseAllOnExec() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}
