package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

// packageDirs are where pip, Go, Maven and Gradle keep packages in a home. None holds their settings or credentials.
var packageDirs = []string{
	".local/lib", ".local/bin", "go/pkg/mod/cache/download", ".m2/repository", ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper",
}

// sharePackages is called before an approved command, and returns a function to call after it. That function copies the
// installed packages to the home of unapproved commands, so that a later test run finds them. Nothing is copied back
// and no file is shared, because an approved command must not load what an unapproved one could write.
func (s *Sandbox) sharePackages(ctx context.Context, stderr io.Writer) func() {
	source, target := s.scratch.Path(scratch.ApprovedHome), s.scratch.Path(scratch.Home)
	before := listPackages(source)
	return func() {
		if err := syncPackages(ctx, source, target, before); err != nil && stderr != nil {
			_, _ = fmt.Fprintf(stderr, "\n[Unapproved calls may not find the packages in this call's home, as copying them failed: %v]\n", err)
		}
	}
}

// syncPackages copies the files that differ, and removes those that the source had before and now lacks.
func syncPackages(ctx context.Context, source, target string, before map[string]fs.FileInfo) error {
	after := listPackages(source)
	if len(before)+len(after) == 0 {
		return nil
	}
	from, err := os.OpenRoot(source)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenRoot(target)
	if err != nil {
		return err
	}
	defer func() { _ = to.Close() }()
	for name := range before {
		// Empty parents are removed too, as Python would import an empty directory.
		for ; after[name] == nil && name != "."; name = path.Dir(name) {
			if err := to.Remove(name); err != nil {
				break
			}
		}
	}
	for name, info := range after {
		if there, err := to.Lstat(name); err == nil && there.Size() == info.Size() && there.ModTime().Equal(info.ModTime()) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := copyPackageFile(from, to, name, info); err != nil {
			return err
		}
	}
	return nil
}

// listPackages returns the reachable regular files in a home's packageDirs.
func listPackages(home string) map[string]fs.FileInfo {
	root, err := os.OpenRoot(home)
	if err != nil {
		return nil // The first command makes the homes.
	}
	defer func() { _ = root.Close() }()
	files := map[string]fs.FileInfo{}
	for _, dir := range packageDirs {
		_ = fs.WalkDir(root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					files[name] = info
				}
			}
			return nil
		})
	}
	return files
}

func copyPackageFile(from, to *os.Root, name string, info fs.FileInfo) error {
	in, err := from.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	if err := to.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	// A process may have left a link or a FIFO there.
	_ = to.Remove(name)
	out, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err = errors.Join(err, out.Close(), to.Chtimes(name, info.ModTime(), info.ModTime())); err != nil {
		_ = to.Remove(name)
	}
	return err
}
