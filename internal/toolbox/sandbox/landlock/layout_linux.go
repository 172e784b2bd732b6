package landlock

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

// layout holds the real paths of a call's directories. Landlock cannot mount them elsewhere, as bubblewrap does.
type layout struct {
	workspace, scratch string
	// sharedTmp is shared by all calls, and tmp is this call's TMPDIR.
	home, sharedTmp, tmp string
	// call holds the script, the CA files and the wrapper around git.
	call string
	// outbox may be empty.
	outbox string
}

func (l layout) script() string { return filepath.Join(l.call, "script") }

// newLayout finds the call's directories, and writes its script and CA files.
func (b *Backend) newLayout(root *os.File, call string, p backend.Process) (l layout, err error) {
	if l.workspace, err = os.Readlink(nofollow.ProcPath(root)); err != nil {
		return l, fmt.Errorf("finding the workspace: %w", err)
	}
	if l.call, err = filepath.EvalSymlinks(call); err != nil {
		return l, err
	}
	l.scratch = filepath.Dir(l.call)
	if l.sharedTmp, err = b.sharedTmp(l); err != nil {
		return l, err
	}
	l.home, l.tmp = filepath.Join(l.scratch, scratch.Home), l.sharedTmp
	if p.Approved {
		l.home, l.tmp = filepath.Join(l.scratch, scratch.ApprovedHome), filepath.Join(l.scratch, scratch.ApprovedTmp)
	}
	if p.Outbox != "" {
		l.outbox = filepath.Join(l.scratch, filepath.Base(p.Outbox))
	}
	return l, b.scratch.RetryWhenFull(func() error {
		err := os.WriteFile(l.script(), []byte(p.Script), 0o600)
		for name, authorities := range p.TrustFiles() {
			err = errors.Join(err, os.WriteFile(filepath.Join(l.call, name), []byte(authorities), 0o600))
		}
		return err
	})
}

func (b *Backend) sharedTmp(l layout) (string, error) {
	apart := func(dir string) bool {
		return !workspace.Within(l.workspace, dir) && !workspace.Within(l.scratch, dir)
	}
	if b.tmp == "" {
		if own, _ := mountinfo.Mounted("/tmp"); own && apart("/tmp") && unix.Access("/tmp", unix.W_OK) == nil {
			return "/tmp", nil
		}
		return filepath.Join(l.scratch, scratch.Tmp), nil
	}
	dir, err := filepath.EvalSymlinks(b.tmp)
	if err != nil || !filepath.IsAbs(dir) || dir == "/" || !apart(dir) {
		return "", fmt.Errorf("%q cannot be for temporary files; give the absolute name of a directory that holds neither the workspace nor scratch", b.tmp)
	}
	return dir, nil
}

// execSpec translates the arguments and variables of p to real paths.
func (l layout) execSpec(p backend.Process) (execSpec, error) {
	added, err := p.Variables(backend.Dirs{Home: l.home, Tmp: l.tmp, Trust: l.call})
	if err != nil {
		return execSpec{}, err
	}
	spec := execSpec{Env: backend.BaseEnvironment()}
	for name, value := range added {
		if l.outbox != "" && workspace.Within(value, backend.OutboxPath) {
			value = l.outbox + strings.TrimPrefix(value, backend.OutboxPath)
		}
		spec.Env[name] = value
	}
	spec.Env["HOME"], spec.Env["TMPDIR"], spec.Env["PWD"] = l.home, l.tmp, l.workspace
	// By default Java dials the proxy on an IPv6 socket, which the filter refuses.
	spec.Env[backend.JavaOptionsVariable] += " -Djava.net.preferIPv4Stack=true"
	if p.Approved {
		spec.Env["GIT_CEILING_DIRECTORIES"] = l.sharedTmp
	}
	for _, arg := range p.Argv {
		spec.Argv = append(spec.Argv, strings.ReplaceAll(arg, backend.ScriptPath, l.script()))
	}
	return spec, nil
}

func writeProgram(dir, name, content string) error {
	// A process that is forked while the file is open for writing inherits the descriptor, and exec fails with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
}
