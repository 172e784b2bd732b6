package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
)

const (
	// maxCopied bounds the copies of the writable regions that are single files.
	maxCopied      = 256 << 20
	compareTimeout = 30 * time.Second
)

// Rehearse runs cmd for at most limit, with every writable place on a throw-away layer, and
// discards its output. An error is that of ctx, or says why there was no rehearsal.
func (s *Sandbox) Rehearse(ctx context.Context, cmd Command, limit time.Duration) (rehearsal Rehearsal, err error) {
	if s.config.Backend == Landlock {
		return Rehearsal{}, errors.New("the Landlock backend has no throw-away layers; rehearsals need sandbox.backends: [Bubblewrap]")
	}
	if cmd, err = s.applyRules(ctx, cmd); err != nil {
		return Rehearsal{}, err
	}
	dir, err := s.newScratchDir("rehearsal")
	if err != nil {
		return Rehearsal{}, err
	}
	defer func() {
		if removal := RemoveAll(dir); removal != nil && err == nil {
			err = fmt.Errorf("removing its layers: %w", removal)
		}
	}()
	stage := &stage{dir: dir}
	cmd.Output, cmd.Errors, cmd.Proxy = io.Discard, nil, nil
	running, stop := context.WithTimeout(ctx, limit)
	defer stop()
	rehearsal.Status, err = s.run(running, cmd, stage)
	rehearsal.Stopped = errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
	switch {
	case err != nil && strings.Contains(err.Error(), "overlay"):
		return Rehearsal{}, fmt.Errorf("%w; rehearsals need Linux 5.11, bubblewrap 0.11 and a scratch directory that can hold an overlay", err)
	case err != nil && !rehearsal.Stopped:
		return Rehearsal{}, err
	}
	comparing, stop := context.WithTimeout(ctx, compareTimeout)
	defer stop()
	if rehearsal.Summary, err = changes.Find(comparing, s.root, stage.layers); err != nil {
		return Rehearsal{}, fmt.Errorf("comparing what it left with the workspace: %w", err)
	}
	return rehearsal, nil
}

// stage holds the throw-away layers of one rehearsal.
//
// bubblewrap takes the source of an overlay only by name, which another process could swap for a
// link. So an outer bubblewrap first mounts each source, by descriptor, under a name in dir.
type stage struct {
	dir   string
	names int
	// outer are the mounts of the outer bubblewrap.
	outer []string
	// layers are those that lie over the workspace.
	layers []changes.Layer
	copied int64
}

func (s *stage) newName() string {
	s.names++
	return filepath.Join(s.dir, strconv.Itoa(s.names))
}

// cover mounts a stand-in for the writable region name.
func (s *stage) cover(l *launch, src source, name string) error {
	dest := path.Join(workspace.Root, name)
	if !src.kind.IsDir() && !src.kind.IsRegular() {
		l.add("--ro-bind-fd", l.pass(src.File), dest)
		return nil
	}
	info, err := src.Stat()
	if err != nil {
		return err
	}
	layer := changes.Layer{Path: name, Mode: info.Mode().Perm()}
	if info.IsDir() {
		if point := mountBelow(dest); point != "" {
			return fmt.Errorf("a volume is mounted at %s, and the kernel makes no throw-away copy of a directory that holds one", point)
		}
		lower := s.newName()
		if err := os.Mkdir(lower, 0o700); err != nil {
			return err
		}
		s.outer = append(s.outer, "--ro-bind-fd", l.pass(src.File), lower)
		layer.Upper, err = s.overlay(l, lower, dest)
	} else {
		// Only a directory can have an overlay.
		layer.Upper, err = s.copy(src, info)
		l.add("--bind", layer.Upper, dest)
	}
	if err == nil {
		err = os.Chmod(layer.Upper, layer.Mode)
	}
	s.layers = append(s.layers, layer)
	return err
}

// overlay shows lower at dest, and returns the directory that takes the writes.
func (s *stage) overlay(l *launch, lower, dest string) (string, error) {
	upper, work := s.newName(), s.newName()
	l.add("--overlay-src", lower, "--overlay", upper, work, dest)
	return upper, errors.Join(os.Mkdir(upper, 0o700), os.Mkdir(work, 0o700))
}

func (s *stage) copy(src source, info fs.FileInfo) (string, error) {
	if s.copied += info.Size(); s.copied > maxCopied {
		return "", fmt.Errorf("the files that are writable one by one have more than %d MiB; make their directory writable instead", maxCopied>>20)
	}
	// The descriptor of a source cannot be read, but it can be opened again.
	from, err := os.Open(descriptorPath(src.File))
	if err != nil {
		return "", err
	}
	defer func() { _ = from.Close() }()
	to, err := os.Create(s.newName())
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, io.LimitReader(from, info.Size()))
	return to.Name(), errors.Join(err, to.Close(), os.Chtimes(to.Name(), time.Time{}, info.ModTime()))
}

// wrap returns the arguments of the outer bubblewrap, which starts the sandbox's own with bwrap and args.
func (s *stage) wrap(l *launch, bwrap, args []string) ([]string, error) {
	inner, err := exec.LookPath(bwrap[0])
	if err != nil {
		return nil, err
	}
	options := append([]string{"--unshare-user", "--die-with-parent", "--dev-bind", "/", "/"}, s.outer...)
	optionsFD, err := l.arguments(options)
	return slices.Concat([]string{"--args", optionsFD, "--", inner}, bwrap[1:], args), err
}

// mountBelow returns a mount point inside a directory of a pod's workspace, or "".
func mountBelow(dir string) string {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(dir)) // if this fails, so does the overlay
	for _, mount := range mounts {
		if inPod() && mount.Mountpoint != dir {
			return mount.Mountpoint
		}
	}
	return ""
}
