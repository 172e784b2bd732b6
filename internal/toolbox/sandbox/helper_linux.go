package sandbox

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

// What must happen inside a sandbox is done by this same program, started again as a helper with
// the arguments helperFlag, a role, and those of the role. So nothing is needed of the image.
const (
	self       = "/proc/self/exe"
	helperFlag = "--gatehouse-sandbox-helper"

	listenRole  = "listen"
	keepRole    = "keep"
	confineRole = "confine"
	probeRole   = "probe"
)

// init takes over before main can. It also runs locked to the first thread, which the roles need:
// Landlock and seccomp bind the thread that asks for them.
func init() {
	if len(os.Args) < 4 || os.Args[1] != helperFlag {
		return
	}
	role, args := os.Args[2], os.Args[3:]
	if role == probeRole {
		syscall.Exit(attemptAll(args[0]))
	}
	control, err := strconv.Atoi(args[0])
	if err == nil {
		unix.CloseOnExec(control)
		switch role {
		case listenRole:
			err = listenAndBecome(control, args[1:])
		case keepRole:
			err = keep()
		case confineRole:
			err = confineAndBecome()
		default:
			err = fmt.Errorf("the helper has no role %q", role)
		}
		_, _ = unix.Write(control, []byte(err.Error()))
	}
	syscall.Exit(1)
}

// become replaces the helper with the command, and passes on none of its own descriptors.
func become(argv []string) error {
	program, err := exec.LookPath(argv[0])
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("execvp %s: No such file or directory", argv[0])
	}
	if err == nil || errors.Is(err, exec.ErrDot) {
		err = syscall.Exec(program, argv, os.Environ())
	}
	return fmt.Errorf("execvp %s: %w", argv[0], err)
}

// handOver sends the toolbox a descriptor.
func handOver(control, fd int) error {
	return unix.Sendmsg(control, []byte{0}, unix.UnixRights(fd), nil, 0)
}

// attend returns the end of a socket on which a helper either hands over a descriptor, for serve to
// work on, or says why it failed. finish, to be called when the sandbox is gone, returns that failure.
func (l *launch) attend(ctx context.Context, serve func(context.Context, *os.File)) (end *os.File, finish func() error, err error) {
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
	return l.own(os.NewFile(uintptr(pair[1]), "control")), func() error {
		// What was sent can still be read.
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
	return os.NewFile(uintptr(fds[0]), "handed over")
}

// passSelf returns a name by which bubblewrap can start this program, which is in none of its mounts.
func (l *launch) passSelf() (string, error) {
	program, err := os.OpenFile(self, unix.O_PATH, 0)
	if err != nil {
		return "", fmt.Errorf("opening this program: %w", err)
	}
	return "/proc/self/fd/" + l.pass(l.own(program)), nil
}

func descriptorPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
