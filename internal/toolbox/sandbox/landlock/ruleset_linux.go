package landlock

import (
	"errors"
	"fmt"
	"os"

	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// minABI is the first version of Landlock that can keep signals within a sandbox.
const minABI = 6

// rights are what Landlock lets a process do to a file, or to all that is below a directory.
type rights uint64

const (
	listRight   rights = llsyscall.AccessFSReadDir
	readRights         = listRight | llsyscall.AccessFSReadFile | llsyscall.AccessFSExecute
	writeRights        = readRights | llsyscall.AccessFSWriteFile | llsyscall.AccessFSTruncate | llsyscall.AccessFSRefer |
		llsyscall.AccessFSRemoveDir | llsyscall.AccessFSRemoveFile | llsyscall.AccessFSMakeDir | llsyscall.AccessFSMakeReg |
		llsyscall.AccessFSMakeSock | llsyscall.AccessFSMakeFifo | llsyscall.AccessFSMakeSym
	allRights = writeRights | llsyscall.AccessFSMakeChar | llsyscall.AccessFSMakeBlock | llsyscall.AccessFSIoctlDev

	// fileRights are the rights that apply to files other than directories.
	fileRights rights = llsyscall.AccessFSReadFile | llsyscall.AccessFSExecute | llsyscall.AccessFSWriteFile |
		llsyscall.AccessFSTruncate | llsyscall.AccessFSIoctlDev
)

var rightsOf = map[workspace.Access]rights{workspace.Hidden: 0, workspace.ReadOnly: readRights, workspace.Writable: writeRights}

// checkABI takes the result of asking the kernel for its Landlock version, and says what to do if that is too old.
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

// ruleset is a Landlock ruleset that is being built.
type ruleset struct{ *os.File }

func newRuleset(handled llsyscall.RulesetAttr) (ruleset, error) {
	fd, err := llsyscall.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return ruleset{}, fmt.Errorf("creating a Landlock ruleset: %w", err)
	}
	return ruleset{os.NewFile(uintptr(fd), "ruleset")}, nil
}

func (r ruleset) allow(src region.File, granted rights) error {
	if !src.Type.IsDir() {
		granted &= fileRights
	}
	if granted == 0 {
		return nil
	}
	rule := &llsyscall.PathBeneathAttr{AllowedAccess: uint64(granted), ParentFd: int(src.Fd())}
	if err := llsyscall.LandlockAddPathBeneathRule(int(r.Fd()), rule, 0); err != nil {
		return fmt.Errorf("adding a Landlock rule for %q: %w", src.Name(), err)
	}
	return nil
}

// allowPath is allow for a path that no sandboxed process can replace.
func (r ruleset) allowPath(name string, granted rights) error {
	src, err := region.NewFile(os.OpenFile(name, unix.O_PATH, 0))
	if err != nil {
		return err
	}
	defer func() { _ = src.Close() }()
	return r.allow(src, granted)
}

// enforce applies a ruleset to the calling thread and to every process that it starts.
func enforce(fd int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return llsyscall.LandlockRestrictSelf(fd, 0)
}
