package bubblewrap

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
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// maxCopied limits the total size of the writable regions that are single files, which a rehearsal must copy.
const maxCopied = 256 << 20

// Rehearse implements backend.Rehearser.
func (b *Backend) Rehearse(ctx context.Context, p backend.Process, dir string) (int, []changes.Layer, error) {
	o := &overlays{dir: dir}
	status, err := b.run(ctx, p, o)
	if err != nil && strings.Contains(err.Error(), "overlay") {
		err = fmt.Errorf("%w; rehearsals need Linux 5.11, bubblewrap 0.11 and a scratch directory that can hold an overlay", err)
	}
	return status, o.layers, err
}

// overlays holds the throw-away layers of one rehearsal.
//
// bubblewrap accepts an overlay's source only as a path, which another process could replace with a symlink. So an
// outer bubblewrap first mounts each source, by descriptor, at a private path in dir.
type overlays struct {
	dir   string
	names int
	// outer are the mounts of the outer bubblewrap.
	outer []string
	// layers are the layers that cover the workspace.
	layers []changes.Layer
	copied int64
}

func (o *overlays) newName() string {
	o.names++
	return filepath.Join(o.dir, strconv.Itoa(o.names))
}

// cover mounts an overlay, or a copy of a single file, in place of the writable region name.
func (o *overlays) cover(l *launch, src region.File, name string) error {
	dest := path.Join(workspace.Root, name)
	if !src.Type.IsDir() && !src.Type.IsRegular() {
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
		lower := o.newName()
		if err := os.Mkdir(lower, 0o700); err != nil {
			return err
		}
		o.outer = append(o.outer, "--ro-bind-fd", l.pass(src.File), lower)
		layer.Upper, err = o.overlay(l, lower, dest)
	} else {
		// Only a directory can have an overlay.
		layer.Upper, err = o.copy(src, info)
		l.add("--bind", layer.Upper, dest)
	}
	if err == nil {
		err = os.Chmod(layer.Upper, layer.Mode)
	}
	o.layers = append(o.layers, layer)
	return err
}

// overlay shows lower at dest, and returns the directory that takes the writes.
func (o *overlays) overlay(l *launch, lower, dest string) (string, error) {
	upper, work := o.newName(), o.newName()
	l.add("--overlay-src", lower, "--overlay", upper, work, dest)
	return upper, errors.Join(os.Mkdir(upper, 0o700), os.Mkdir(work, 0o700))
}

func (o *overlays) copy(src region.File, info fs.FileInfo) (string, error) {
	o.copied += info.Size()
	if o.copied > maxCopied {
		return "", fmt.Errorf("the files that are writable one by one have more than %d MiB; make their directory writable instead", maxCopied>>20)
	}
	// src was opened with O_PATH, so it must be opened again for reading.
	from, err := os.Open(nofollow.ProcPath(src.File))
	if err != nil {
		return "", err
	}
	defer func() { _ = from.Close() }()
	to, err := os.Create(o.newName())
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, io.LimitReader(from, info.Size()))
	return to.Name(), errors.Join(err, to.Close(), os.Chtimes(to.Name(), time.Time{}, info.ModTime()))
}

// wrap returns the arguments of the outer bubblewrap, which starts the sandbox's own with bwrap and args.
func (o *overlays) wrap(l *launch, bwrap, args []string) ([]string, error) {
	inner, err := exec.LookPath(bwrap[0])
	if err != nil {
		return nil, err
	}
	options := append([]string{"--unshare-user", "--die-with-parent", "--dev-bind", "/", "/"}, o.outer...)
	optionsFD, err := l.arguments(options)
	return slices.Concat([]string{"--args", optionsFD, "--", inner}, bwrap[1:], args), err
}

// mountBelow returns a mount point inside a directory of a pod's workspace, or "".
func mountBelow(dir string) string {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(dir)) // if this fails, so does the overlay
	for _, mount := range mounts {
		if image.InPod() && mount.Mountpoint != dir {
			return mount.Mountpoint
		}
	}
	return ""
}
