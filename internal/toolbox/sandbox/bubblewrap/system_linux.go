package bubblewrap

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

// Prepare implements backend.Backend. It works out the options that do not depend on the command.
func (b *Backend) Prepare() error {
	system, err := b.systemMounts()
	if err != nil {
		return fmt.Errorf("finding the system directories: %w", err)
	}
	b.baseOptions = slices.Concat([]string{
		// --unshare-all alone goes on without a user namespace if it cannot create one.
		"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session",
		"--chdir", workspace.Root,
		// The kernel refuses a new procfs where the runtime has masked parts of the container's.
		"--ro-bind", "/proc", "/proc",
		"--dev", "/dev", "--size", "67108864", "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
	}, system, environment())
	return nil
}

func (b *Backend) systemMounts() ([]string, error) {
	dirs := image.Dirs()
	accounts, err := b.accountMounts()
	if err != nil {
		return nil, err
	}
	var options []string
	for _, dir := range withRoomForAccounts(dirs) {
		if target, err := os.Readlink(dir); err == nil {
			options = append(options, "--symlink", target, dir)
		} else {
			options = append(options, "--ro-bind", dir, dir)
		}
	}
	covers, err := b.hideVolumes(dirs)
	return slices.Concat(options, covers, accounts), err
}

// hideVolumes returns the options that hide the mounts inside dirs. Such mounts are not part of the image: the kubelet
// added them, perhaps for a webhook that injects credentials.
func (b *Backend) hideVolumes(dirs []string) ([]string, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, err
	}
	points := map[string]bool{}
	for _, mount := range mounts {
		points[mount.Mountpoint] = true
	}
	var options, covered []string
	for _, point := range slices.Sorted(maps.Keys(points)) {
		holdsPoint := func(dir string) bool { return strings.HasPrefix(point, dir+"/") }
		if !slices.ContainsFunc(dirs, holdsPoint) || slices.ContainsFunc(covered, holdsPoint) {
			continue
		}
		switch info, err := os.Stat(point); {
		case err != nil:
			// A sandboxed process has the same user and no capabilities, so it cannot reach the mount either.
		case info.IsDir():
			options = append(options, "--tmpfs", point, "--remount-ro", point)
		case point == "/etc/hosts":
			options = append(options, "--ro-bind", b.scratch.Path(scratch.Hosts), point)
		default:
			options = append(options, "--ro-bind", b.scratch.Path(scratch.Empty), point)
		}
		covered = append(covered, point)
	}
	return options, nil
}

func environment() []string {
	env := backend.BaseEnvironment()
	var options []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		options = append(options, "--setenv", name, env[name])
	}
	return options
}
