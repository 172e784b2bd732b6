// Package bubblewrap confines a process with namespaces, mounts and seccomp, by starting it under bwrap.
package bubblewrap

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/seccomp"
)

// listenRole is the helper that opens the proxy's port.
const listenRole = "listen"

func init() { helper.Run(listenRole, listenAndExec) }

// Where a process finds the wrapper around git, and the TMPDIR of approved commands.
const gitWrapperDir, approvedTmp = "/gatehouse/bin", "/gatehouse/tmp"

const (
	orLandlock = ", or on Linux 6.12 or later set sandbox.backends: [Landlock]"
	// Where the runtime applies no AppArmor profile, as in kind, only the sysctl helps.
	restrictedByUbuntu = "the node restricts user namespaces, as Ubuntu 24.04 does; give the pod an AppArmor profile that grants userns, " +
		"or set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0" + orLandlock
)

// remedies are keyed by a part of bubblewrap's error message.
var remedies = []backend.Remedy{
	{Symptom: "executable file not found", Advice: "use a toolbox image that has bubblewrap" + orLandlock},
	{Symptom: "Unknown option", Advice: "use a toolbox image with bubblewrap 0.10 or later" + orLandlock},
	{Symptom: "Failed to make / slave", Advice: "the pod's AppArmor profile forbids mounts, as the runtime's default does; give the pod Gatehouse's AppArmor profile" + orLandlock},
	{Symptom: "uid map", Advice: restrictedByUbuntu},
	{Symptom: "RTM_NEWADDR: Operation not permitted", Advice: restrictedByUbuntu},
	{Symptom: "loopback:", Advice: "the sandbox cannot set up a network of its own, as under gVisor, which has no Landlock either; use another RuntimeClass"},
	{Symptom: "max_", Advice: "raise the sysctl user.max_user_namespaces on the node, which is 0 on Bottlerocket" + orLandlock},
	{Symptom: "No space left on device", Advice: "free the node's disk, or raise its sysctl user.max_user_namespaces, which is 0 on Bottlerocket" + orLandlock},
	// A security module refuses a namespace with EACCES. Seccomp and Debian's sysctl refuse it with EPERM.
	{Symptom: "namespace failed: Permission denied", Advice: "AppArmor or SELinux denies the pod user namespaces; give the pod an AppArmor profile that grants userns" + orLandlock},
	{Symptom: "namespace", Advice: "run the pod with Gatehouse's seccomp profile, on a node whose sysctl kernel.unprivileged_userns_clone is not 0" + orLandlock},
}

var writeRefusal = regexp.MustCompile(`(?i)read-only file ?system|\bEROFS\b|readonly database`)

// Backend implements backend.Backend and backend.Rehearser.
type Backend struct {
	command []string
	scratch *scratch.Dir
	// baseOptions are the options that are the same for every process. Prepare sets them.
	baseOptions []string
}

// New returns a Backend that starts bubblewrap with command, or with "bwrap" if command is empty.
func New(command []string, dir *scratch.Dir) *Backend {
	if len(command) == 0 {
		command = []string{"bwrap"}
	}
	return &Backend{command: command, scratch: dir}
}

// Traits implements backend.Backend.
func (*Backend) Traits() backend.Traits {
	return backend.Traits{WriteRefusal: writeRefusal, StartRemedies: remedies, BreachRemedy: "use a genuine bubblewrap" + orLandlock}
}

// Run implements backend.Backend.
func (b *Backend) Run(ctx context.Context, p backend.Process) (int, error) { return b.run(ctx, p, nil) }

func (b *Backend) run(ctx context.Context, p backend.Process, layers *overlays) (status int, err error) {
	l := &launch{Resources: p.Resources, overlays: layers}
	if err := b.configure(l, p); err != nil {
		return 0, err
	}
	if p.Proxy != nil {
		control, finish, socketErr := helper.NewControlSocket(ctx, backend.NewForwarder(p.Proxy).Serve)
		if socketErr != nil {
			return 0, socketErr
		}
		defer func() { err = errors.Join(err, finish()) }()
		p.Argv = append(helper.Argv(listenRole, l.pass(l.Own(control))), p.Argv...)
	}
	if helper.IsArgv(p.Argv) {
		self, err := l.passSelf()
		if err != nil {
			return 0, err
		}
		p.Argv = append([]string{self}, p.Argv[1:]...)
	}
	return l.run(ctx, b.command, p)
}

func (b *Backend) configure(l *launch, p backend.Process) error {
	l.add(b.baseOptions...)
	if err := b.mountScratch(l, p); err != nil {
		return err
	}
	tree, err := mountWorkspace(l, p)
	if err != nil {
		return err
	}
	if wrapper := p.GitWrapper(tree, workspace.Root); wrapper != "" {
		wrapperFD, err := l.data(wrapper)
		if err != nil {
			return err
		}
		l.add("--perms", "0555", "--file", wrapperFD, gitWrapperDir+"/git")
		p = p.WithFirstInPath(gitWrapperDir)
	}
	dirs := backend.Dirs{Home: image.Home, Tmp: "/tmp", Trust: path.Dir(backend.ScriptPath)}
	if p.Approved {
		dirs.Tmp = approvedTmp
	}
	env, err := p.Variables(dirs)
	if err != nil {
		return err
	}
	for name, value := range env {
		l.add("--setenv", name, value)
	}
	for name, authorities := range p.TrustFiles() {
		trustFD, err := l.data(authorities)
		if err != nil {
			return err
		}
		l.add("--file", trustFD, path.Join(dirs.Trust, name))
	}
	if p.Outbox != "" {
		l.add("--bind", p.Outbox, backend.OutboxPath)
	}
	program, err := seccomp.Compile(seccomp.NamespaceRules())
	if err != nil {
		return err
	}
	filterFD, err := l.data(string(program))
	if err != nil {
		return err
	}
	scriptFD, err := l.data(p.Script)
	if err != nil {
		return err
	}
	l.add("--seccomp", filterFD, "--file", scriptFD, backend.ScriptPath, "--remount-ro", "/")
	return nil
}

// mountScratch gives a command /tmp and its home.
func (b *Backend) mountScratch(l *launch, p backend.Process) error {
	mounts := map[string]string{"/tmp": scratch.Tmp, image.Home: scratch.Home}
	if p.Approved {
		mounts[image.Home], mounts[approvedTmp] = scratch.ApprovedHome, scratch.ApprovedTmp
		// Unapproved commands can write /tmp. So an approved command gets its own TMPDIR, because programs load code
		// from there, and git must not look for a repository in /tmp itself.
		l.add("--setenv", "TMPDIR", approvedTmp, "--setenv", "GIT_CEILING_DIRECTORIES", "/tmp")
	}
	for dest, dir := range mounts {
		if l.overlays == nil {
			l.add("--bind", b.scratch.Path(dir), dest)
			continue
		}
		if _, err := l.overlays.overlay(l, b.scratch.Path(dir), dest); err != nil {
			return err
		}
	}
	return nil
}

// listenAndExec runs inside the sandbox. It opens the proxy's port on the sandbox's loopback, sends the socket to the
// toolbox, and execs the command.
func listenAndExec(control int, argv []string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		address := &unix.SockaddrInet4{Addr: podlayout.ProxyAddress.Addr().As4(), Port: int(podlayout.ProxyAddress.Port())}
		err = errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN), helper.SendFD(control, fd), helper.CloseAllOnExec())
	}
	if err != nil {
		return fmt.Errorf("opening the proxy's port: %w", err)
	}
	return helper.Exec(argv)
}
