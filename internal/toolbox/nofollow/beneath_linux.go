package nofollow

import (
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

// OpenBeneath opens name below dir. The kernel refuses a symlink in any component.
func OpenBeneath(dir *os.File, name string, flags uint64) (*os.File, error) {
	how := &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(int(dir.Fd()), name, how)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path.Join(dir.Name(), name)), nil
}

// ProcPath returns the path in /proc that leads to an open file, whatever has since happened to the name of the file.
func ProcPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
