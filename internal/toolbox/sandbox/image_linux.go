package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// systemDirs are all that a sandbox sees of a machine that is not a run's container.
var systemDirs = []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// foreignDirs are never the image's: the runtime, the pod or the sandbox fills them.
var foreignDirs = []string{
	"/run", "/var/run", "/proc", "/sys", "/dev", "/tmp", "/gatehouse", home, workspace.Root, podlayout.ScratchDir, podlayout.InjectDir,
}

// imageDirs returns the directories of the image that processes may read, and links to them. They
// are the top-level ones, or the children of one that holds a foreign directory, as /home does.
// Mount points are left out, but there may be mounts further down, as in /etc.
func imageDirs() []string {
	if inPod() {
		return imageDirsIn("/")
	}
	return slices.DeleteFunc(slices.Clone(systemDirs), func(dir string) bool {
		_, err := os.Lstat(dir)
		return err != nil
	})
}

func imageDirsIn(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		target, err := filepath.EvalSymlinks(dir)
		switch {
		case err != nil || isForeign(target) || slices.Contains(foreignDirs, dir) || !hasEntries(dir):
		case isMountPoint(target) && !slices.Contains(systemDirs, target):
		case !holdsForeign(target) && !holdsForeign(dir):
			dirs = append(dirs, dir)
		case entry.IsDir():
			dirs = append(dirs, imageDirsIn(dir)...)
		}
	}
	return dirs
}

// hasEntries spares each sandbox the mounts of the empty directories that most images have.
func hasEntries(name string) bool {
	dir, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return unix.Access(name+"/.", unix.X_OK) == nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

// holdsForeign does not count a link, such as the usual /var/run, since that leads out of dir.
func holdsForeign(dir string) bool {
	return slices.ContainsFunc(foreignDirs, func(foreign string) bool {
		info, err := os.Lstat(foreign)
		return workspace.Within(foreign, dir) && (foreign == home || err == nil && info.IsDir())
	})
}

// inPod tells a run's container from someone's own machine, whose /home and /var are no image.
func inPod() bool { return isMountPoint(podlayout.ScratchDir) && isMountPoint(podlayout.SocketDir) }

func isMountPoint(name string) bool {
	mounted, err := mountinfo.Mounted(name)
	return err == nil && mounted
}

func isForeign(name string) bool {
	return name == "/" || slices.ContainsFunc(foreignDirs, func(dir string) bool { return workspace.Within(name, dir) })
}
