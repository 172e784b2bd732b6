package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// approvedTmp is the TMPDIR of approved commands.
const approvedTmp = "/gatehouse/tmp"

// gitConfig lets git commit. The workspace's top directory belongs to the kubelet, which git would call dubious.
const gitConfig = "[user]\n\tname = Gatehouse agent\n\temail = agent@gatehouse.invalid\n[safe]\n\tdirectory = *\n"

// prepare fills scratch and returns the options that do not depend on the command.
func prepare(scratch string) ([]string, error) {
	scratch, err := filepath.Abs(scratch)
	if err == nil {
		err = fillScratch(scratch)
	}
	if err != nil {
		return nil, fmt.Errorf("preparing the scratch directory, which must be writable: %w", err)
	}
	if err := withholdDescriptors(); err != nil {
		return nil, fmt.Errorf("listing the open descriptors: %w", err)
	}
	system, err := systemMounts(scratch)
	if err != nil {
		return nil, fmt.Errorf("finding the system directories: %w", err)
	}
	return slices.Concat([]string{
		// --unshare-all merely tries the user namespace.
		"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session",
		"--chdir", workspace.Root,
		// The kernel refuses a new procfs where the runtime has masked parts of the container's.
		"--ro-bind", "/proc", "/proc",
		"--dev", "/dev", "--size", "67108864", "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
	}, system, environment()), nil
}

// mountScratch gives a command /tmp and its home.
func (s *Sandbox) mountScratch(l *launch, cmd Command) error {
	scratch, err := filepath.Abs(s.scratch)
	if err != nil {
		return err
	}
	mounts := map[string]string{"/tmp": tmpDir, home: homeDir}
	if cmd.Approved {
		mounts[home], mounts[approvedTmp] = approvedHomeDir, approvedTmpDir
		// Programs load what they have put in TMPDIR, and git the repository of any parent directory.
		l.add("--setenv", "TMPDIR", approvedTmp, "--setenv", "GIT_CEILING_DIRECTORIES", "/tmp")
	}
	for dest, dir := range mounts {
		if l.stage == nil {
			l.add("--bind", filepath.Join(scratch, dir), dest)
		} else if _, err := l.stage.overlay(l, filepath.Join(scratch, dir), dest); err != nil {
			return err
		}
	}
	return nil
}

func fillScratch(scratch string) error {
	for _, dir := range []string{tmpDir, homeDir, approvedHomeDir, approvedTmpDir} {
		// A process of an earlier pod can have changed its mode, though not put something else in its place.
		dir = filepath.Join(scratch, dir)
		if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
			return err
		}
	}
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	hosts := "127.0.0.1 localhost " + hostname + "\n::1 localhost\n"
	return errors.Join(
		os.WriteFile(filepath.Join(scratch, "empty"), nil, 0o600), os.WriteFile(filepath.Join(scratch, "hosts"), []byte(hosts), 0o600),
		furnish(filepath.Join(scratch, homeDir)), furnish(filepath.Join(scratch, approvedHomeDir)))
}

// furnish gives a home its git configuration, unless it has something of that name.
func furnish(home string) error {
	name := filepath.Join(home, ".gitconfig")
	// O_EXCL also refuses a link that an earlier process has left.
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(gitConfig)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(name)
	}
	return err
}

// withholdDescriptors keeps from sandboxes what this process has itself inherited, which both Go
// and bubblewrap would pass on.
func withholdDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func systemMounts(scratch string) ([]string, error) {
	dirs := imageDirs()
	accounts, err := accountMounts(scratch)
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
	covers, err := coverInjected(scratch, dirs)
	return slices.Concat(options, covers, accounts), err
}

// coverInjected hides what is mounted inside dirs. That is no part of the
// image: the kubelet put it there, or a webhook that injects credentials.
func coverInjected(scratch string, dirs []string) ([]string, error) {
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
			// What the toolbox cannot reach, a process with the same user and no capabilities cannot either.
		case info.IsDir():
			options = append(options, "--tmpfs", point, "--remount-ro", point)
		case point == "/etc/hosts":
			options = append(options, "--ro-bind", filepath.Join(scratch, "hosts"), point)
		default:
			options = append(options, "--ro-bind", filepath.Join(scratch, "empty"), point)
		}
		covered = append(covered, point)
	}
	return options, nil
}

func environment() []string {
	env := baseEnvironment()
	var options []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		options = append(options, "--setenv", name, env[name])
	}
	return options
}
