package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Find compares layers, which no process uses any more, with the workspace. It changes modes in the layers.
func Find(ctx context.Context, workspace *os.Root, layers []Layer) (Summary, error) {
	var s Summary
	for _, layer := range layers {
		if err := s.addLayer(ctx, workspace, layer); err != nil {
			return Summary{}, err
		}
	}
	return s, ctx.Err()
}

func (s *Summary) addLayer(ctx context.Context, workspace *os.Root, layer Layer) error {
	layers, err := os.OpenRoot(filepath.Dir(layer.Upper))
	if err != nil {
		return err
	}
	defer func() { _ = layers.Close() }()
	upper, err := lookUp(layers, filepath.Base(layer.Upper), true)
	if err != nil {
		return err
	}
	parent, err := nofollow.OpenDir(workspace, path.Dir(layer.Path))
	var lower *entry
	if err == nil {
		defer func() { _ = parent.Close() }()
		lower, err = lookUp(parent, path.Base(layer.Path), false)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", display(layer.Path), err)
	case upper == nil:
		return fmt.Errorf("the layer of %s is gone", display(layer.Path))
	case lower == nil:
		// The region was a placeholder, which stays only if it is given content.
		if count, all := upper.count(ctx, layer.Path); count > 0 {
			s.Created.add(layer.Path, countSuffix(count, all))
		}
		return nil
	case lower.mode.IsDir():
		// The layer was given only the permission bits, and not, for example, the setgid bit of a volume.
		lower.mode = fs.ModeDir | layer.Mode
	}
	return s.compare(ctx, layer.Path, lower, upper, false)
}

// compare lists how upper differs from lower. Either may be nil. In an opaque directory, an entry that upper lacks was
// deleted. Elsewhere, a whiteout marks a deletion.
func (s *Summary) compare(ctx context.Context, name string, lower, upper *entry, opaque bool) error {
	if upper != nil && upper.isWhiteout() {
		upper = nil
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case lower == nil || upper == nil || lower.mode.IsDir() != upper.mode.IsDir():
		s.Deleted.addWhole(ctx, name, lower)
		s.Created.addWhole(ctx, name, upper)
	case upper.mode.IsDir():
		return s.compareDirs(ctx, name, lower, upper, opaque)
	case !same(ctx, lower, upper):
		s.Changed.add(name, "")
	}
	return nil
}

func (s *Summary) compareDirs(ctx context.Context, name string, lower, upper *entry, opaque bool) error {
	if len(name) > nofollow.MaxPath {
		return fmt.Errorf("%s is nested too deeply", display(name))
	}
	before, err := lower.openDir()
	if err != nil {
		return fmt.Errorf("%s: %w", display(name), err)
	}
	defer before.close()
	after, err := upper.openDir()
	if err != nil {
		return fmt.Errorf("%s: %w", display(name), err)
	}
	defer after.close()
	// A directory that is created again may gain or lose setgid, which is not worth reporting.
	if lower.mode.Perm() != upper.mode.Perm() {
		s.Changed.add(name, "/")
	}
	marked, err := after.isOpaque()
	if err != nil {
		return fmt.Errorf("%s: %w", display(name), err)
	}
	opaque = opaque || marked
	visit := func(base string, onlyIfGone bool) error {
		was, wasErr := before.lookUp(base)
		is, isErr := after.lookUp(base)
		if err := errors.Join(wasErr, isErr); err != nil || onlyIfGone && is != nil {
			return err
		}
		return s.compare(ctx, path.Join(name, base), was, is, opaque)
	}
	if err := after.each(func(base string) error { return visit(base, false) }); err != nil || !opaque {
		return err
	}
	return before.each(func(base string) error { return visit(base, true) })
}

// addWhole lists e, unless it is nil. A directory is listed once, with a count of its entries.
func (l *List) addWhole(ctx context.Context, name string, e *entry) {
	switch {
	case e == nil:
	case e.mode.IsDir():
		l.add(name, countSuffix(e.count(ctx, name)))
	default:
		l.add(name, "")
	}
}

func countSuffix(count int, all bool) string {
	switch {
	case !all:
		return fmt.Sprintf("/ (%d or more entries)", count)
	case count == 0:
		return "/ (empty)"
	case count == 1:
		return "/ (1 entry)"
	}
	return fmt.Sprintf("/ (%d entries)", count)
}
