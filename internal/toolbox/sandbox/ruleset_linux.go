package sandbox

import (
	"errors"
	"fmt"
	"os"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// minABI is the first version of Landlock that can keep signals within a sandbox.
const minABI = 6

// rights are what Landlock lets a process do to a file, or to all that is below a directory.
type rights uint64

const (
	listRight   rights = landlock.AccessFSReadDir
	readRights         = listRight | landlock.AccessFSReadFile | landlock.AccessFSExecute
	writeRights        = readRights | landlock.AccessFSWriteFile | landlock.AccessFSTruncate | landlock.AccessFSRefer |
		landlock.AccessFSRemoveDir | landlock.AccessFSRemoveFile | landlock.AccessFSMakeDir | landlock.AccessFSMakeReg |
		landlock.AccessFSMakeSock | landlock.AccessFSMakeFifo | landlock.AccessFSMakeSym
	allRights = writeRights | landlock.AccessFSMakeChar | landlock.AccessFSMakeBlock | landlock.AccessFSIoctlDev

	// fileRights are all that apply to what is not a directory.
	fileRights rights = landlock.AccessFSReadFile | landlock.AccessFSExecute | landlock.AccessFSWriteFile |
		landlock.AccessFSTruncate | landlock.AccessFSIoctlDev
)

var rightsOf = map[workspace.Access]rights{workspace.Hidden: 0, workspace.ReadOnly: readRights, workspace.Writable: writeRights}

// checkABI judges the kernel's answer to the question of its Landlock version.
func checkABI(version int, err error) error {
	const remedy = "use a node with Linux 6.12 or later and landlock in its lsm= boot option, or set sandbox.backends: [Bubblewrap]"
	switch {
	case errors.Is(err, unix.EPERM):
		return fmt.Errorf("the pod's seccomp profile refuses Landlock (%w); allow its three system calls, as current container runtimes do", err)
	case err != nil:
		return fmt.Errorf("the kernel offers no Landlock (%w), as under gVisor; %s", err, remedy)
	case version < minABI:
		return fmt.Errorf("the kernel has Landlock ABI %d, and keeping signals within a sandbox needs %d; %s", version, minABI, remedy)
	}
	return nil
}

// ruleset is a Landlock ruleset in the making. It is filled by descriptor, as a name could be swapped for a link.
type ruleset struct{ *os.File }

func newRuleset(handled landlock.RulesetAttr) (ruleset, error) {
	fd, err := landlock.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return ruleset{}, fmt.Errorf("creating a Landlock ruleset: %w", err)
	}
	return ruleset{os.NewFile(uintptr(fd), "ruleset")}, nil
}

func (r ruleset) allow(src source, granted rights) error {
	if !src.kind.IsDir() {
		granted &= fileRights
	}
	if granted == 0 {
		return nil
	}
	rule := &landlock.PathBeneathAttr{AllowedAccess: uint64(granted), ParentFd: int(src.Fd())}
	if err := landlock.LandlockAddPathBeneathRule(int(r.Fd()), rule, 0); err != nil {
		return fmt.Errorf("adding a Landlock rule for %q: %w", src.Name(), err)
	}
	return nil
}

// allowPath is for names that no process can change.
func (r ruleset) allowPath(name string, granted rights) error {
	src, err := asSource(os.OpenFile(name, unix.O_PATH, 0))
	if err != nil {
		return err
	}
	defer func() { _ = src.Close() }()
	return r.allow(src, granted)
}

// enforce binds this thread, and all that it starts, to a ruleset.
func enforce(fd int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return landlock.LandlockRestrictSelf(fd, 0)
}
