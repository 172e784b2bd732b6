package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"

	"gatehouse.dev/gatehouse/internal/podlayout"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// systemDirs are all that a sandbox sees of a machine that is not a run's container.
var systemDirs = []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// foreignDirs are never the image's: the runtime, the pod or the sandbox fills them.
var foreignDirs = []string{
	"/run", "/proc", "/sys", "/dev", "/tmp", "/gatehouse", workspace.Root, podlayout.ScratchDir, podlayout.InjectDir,
}

// imageDirs returns the top-level directories of the image that processes may read, and the links
// that stand beside them. It leaves out mount points, but there may be mounts further down, as in /etc.
func imageDirs() []string {
	entries, err := os.ReadDir("/")
	if err != nil || !inPod() {
		return slices.DeleteFunc(slices.Clone(systemDirs), func(dir string) bool {
			_, err := os.Lstat(dir)
			return err != nil
		})
	}
	var dirs []string
	for _, entry := range entries {
		dir := "/" + entry.Name()
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || slices.Contains(foreignDirs, dir) {
			continue
		}
		if entry.IsDir() && isMountPoint(dir) && !slices.Contains(systemDirs, dir) {
			continue
		}
		if target, err := filepath.EvalSymlinks(dir); err != nil || isForeign(target) {
			continue
		}
		dirs = append(dirs, dir)
	}
	return dirs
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
