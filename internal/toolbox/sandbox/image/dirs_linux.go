package image

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// systemDirs are the only directories that a sandbox sees outside a run's pod.
var systemDirs = []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// nonImageDirs never belong to the image: the container runtime, the pod or the sandbox fills them.
var nonImageDirs = []string{
	"/run", "/var/run", "/proc", "/sys", "/dev", "/tmp", "/gatehouse", Home, workspace.Root, podlayout.ScratchDir, podlayout.InjectDir,
}

// Dirs returns the directories of the image that processes may read, and the symlinks to them. These are the top-level
// directories, except that one that contains any of nonImageDirs, as /home does, is replaced by its children. Mount
// points are left out, but a returned directory may contain mounts, as /etc does.
func Dirs() []string {
	if InPod() {
		return dirsIn("/")
	}
	return slices.DeleteFunc(slices.Clone(systemDirs), func(dir string) bool {
		_, err := os.Lstat(dir)
		return err != nil
	})
}

func dirsIn(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		target, err := filepath.EvalSymlinks(dir)
		switch {
		case err != nil || isNonImage(target) || slices.Contains(nonImageDirs, dir) || !hasEntries(dir):
		case IsMountPoint(target) && !slices.Contains(systemDirs, target):
		case !containsNonImage(target) && !containsNonImage(dir):
			dirs = append(dirs, dir)
		case entry.IsDir():
			dirs = append(dirs, dirsIn(dir)...)
		}
	}
	return dirs
}

// hasEntries is false for the empty directories that most images have, which saves each sandbox their mounts.
func hasEntries(name string) bool {
	dir, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return unix.Access(name+"/.", unix.X_OK) == nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

// containsNonImage reports whether dir contains one of nonImageDirs. A symlink such as /var/run does not count.
func containsNonImage(dir string) bool {
	return slices.ContainsFunc(nonImageDirs, func(other string) bool {
		info, err := os.Lstat(other)
		return workspace.Within(other, dir) && (other == Home || err == nil && info.IsDir())
	})
}

// InPod reports whether this is a run's container. On a user's own machine, /home and /var must not be shown.
func InPod() bool {
	return IsMountPoint(podlayout.ScratchDir) && (IsMountPoint(podlayout.SocketDir) || IsMountPoint(podlayout.HarnessSocketDir))
}

// IsMountPoint reports whether something is mounted at name.
func IsMountPoint(name string) bool {
	mounted, err := mountinfo.Mounted(name)
	return err == nil && mounted
}

func isNonImage(name string) bool {
	return name == "/" || slices.ContainsFunc(nonImageDirs, func(dir string) bool { return workspace.Within(name, dir) })
}
