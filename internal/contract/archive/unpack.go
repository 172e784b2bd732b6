package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// ErrExists is wrapped by the error for a file that only Copy.Overwrite would replace.
var ErrExists = errors.New("already exists")

// Copy says which outputs of an archive to unpack, and where.
type Copy struct {
	// From is a clean path in the workspace. "." selects all outputs and the patches.
	From string
	// To is the directory that receives what is below From. If From is a file, To is its new name,
	// unless To is a directory or ends with a separator.
	To        string
	Overwrite bool
}

// Unpacked is what a Copy did.
type Unpacked struct {
	Files int
	// Skipped names the links and special files, which are never created.
	Skipped []string
	// Repositories names each .git that was left out, as git would run what a model has configured there.
	Repositories []string
	// Patch says that the run's patch is among the files.
	Patch bool
	// Unmerged names the patches of work that was not checked out.
	Unmerged []string
	// Displaced maps the name of each output that clashed with a patch to the name that the output was given.
	Displaced map[string]string
}

// Unpack writes regular files and directories, and nothing outside the target. It checks every name and every destination
// first, so that nothing is written if one is refused.
func (c Copy) Unpack(packed io.ReadSeeker) (Unpacked, error) {
	var done Unpacked
	var chosen []member
	err := c.visitMembers(packed, func(h member, _ io.Reader) error {
		switch repository := c.repositoryOf(h.Name); {
		case repository != "":
			done.Repositories = append(done.Repositories, repository)
		case h.isPatch && h.Name != PatchName:
			chosen, done.Unmerged = append(chosen, h), append(done.Unmerged, h.Name)
		case unpackable(h.Header):
			chosen, done.Patch = append(chosen, h), done.Patch || h.isPatch
		default:
			done.Skipped = append(done.Skipped, h.Name)
		}
		return nil
	})
	slices.Sort(done.Repositories)
	done.Repositories = slices.Compact(done.Repositories)
	if err != nil || len(chosen) == 0 {
		return done, err
	}
	dir, place := c.layout(chosen[0])
	if done.Patch || done.Unmerged != nil {
		place, done.Displaced = renameClashingOutputs(chosen)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return done, fmt.Errorf("making the target: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return done, fmt.Errorf("opening the target: %w", err)
	}
	defer func() { _ = root.Close() }()
	for _, h := range chosen {
		if err := c.checkTarget(root, place(h), h.Typeflag == tar.TypeDir); err != nil {
			return done, err
		}
	}
	buffer := make([]byte, 32<<10)
	err = c.visitMembers(packed, func(h member, content io.Reader) error {
		switch {
		case c.repositoryOf(h.Name) != "":
		case h.Typeflag == tar.TypeDir:
			return root.MkdirAll(place(h), 0o755)
		case h.Typeflag == tar.TypeReg:
			done.Files++
			return c.writeFile(root, place(h), h.Header, content, buffer)
		}
		return nil
	})
	return done, err
}

// File writes to w the regular file at a clean path in the workspace.
func File(packed io.ReadSeeker, name string, w io.Writer) error {
	return Copy{From: name}.visitMembers(packed, func(h member, content io.Reader) error {
		if h.Name != name || h.Typeflag != tar.TypeReg {
			return fmt.Errorf("%q is not a regular file; name one", name)
		}
		_, err := io.Copy(w, content)
		return err
	})
}

func unpackable(h *tar.Header) bool { return h.Typeflag == tar.TypeReg || h.Typeflag == tar.TypeDir }

// repositoryOf returns the .git below From that holds an output, or "". Some file systems ignore case.
func (c Copy) repositoryOf(name string) (outermost string) {
	for step := range workspace.PathAndParents(name) {
		if !workspace.Within(c.From, step) && strings.EqualFold(path.Base(step), ".git") {
			outermost = step
		}
	}
	return outermost
}

// visitMembers visits the outputs at and below From, with clean names. If From is ".", it also visits the patches. It fails
// if there is nothing to visit.
func (c Copy) visitMembers(packed io.ReadSeeker, visit func(member, io.Reader) error) error {
	if _, err := packed.Seek(0, io.SeekStart); err != nil {
		return err
	}
	found := false
	var v Visitor
	if c.From == "." {
		v.Unmerged = func(name string, content io.Reader) error {
			found = true
			return visit(patchMember(name), content)
		}
		v.Patch = func(content io.Reader) error { return v.Unmerged(PatchName, content) }
	}
	v.Output = func(h *tar.Header, content io.Reader) error {
		if !filepath.IsLocal(h.Name) || slices.Contains(strings.Split(filepath.ToSlash(h.Name), "/"), "..") {
			return fmt.Errorf("the archive holds the name %q, which could lead out of the target", h.Name)
		}
		h.Name = path.Clean(h.Name)
		if !workspace.Within(h.Name, c.From) {
			return nil
		}
		found = true
		return visit(member{Header: h}, content)
	}
	switch err := v.Walk(packed); {
	case err != nil || found:
		return err
	case c.From == ".":
		return errors.New("the run kept no files")
	case c.From == PatchName:
		return fmt.Errorf("the run kept no %q in its workspace; for the patch of its repository, use --patch", c.From)
	default:
		return fmt.Errorf("the run kept no %q; paths start at the workspace, as in out/report.md", c.From)
	}
}

// layout returns the directory to write in, and a function that gives each output's slash-separated name there.
func (c Copy) layout(first member) (dir string, place func(member) string) {
	dir, top := c.To, "."
	if first.Name == c.From && first.Typeflag == tar.TypeReg {
		top = path.Base(c.From)
		if info, err := os.Stat(c.To); (err != nil || !info.IsDir()) && !strings.HasSuffix(filepath.ToSlash(c.To), "/") {
			dir, top = filepath.Dir(c.To), filepath.Base(c.To)
		}
	}
	return dir, func(h member) string {
		if c.From == "." {
			return h.Name
		}
		return path.Join(top, strings.TrimPrefix(h.Name, c.From))
	}
}

// checkTarget refuses a name that exists, or that leads through anything but real directories. If a link appears after this
// check, os.Root still keeps every write inside the target.
func (c Copy) checkTarget(root *os.Root, name string, isDir bool) error {
	for _, step := range slices.Backward(slices.Collect(workspace.PathAndParents(name))) {
		info, err := root.Lstat(step)
		shown, needsDir := filepath.Join(root.Name(), step), isDir || step != name
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return fmt.Errorf("checking the target: %w", err)
		case needsDir && !info.IsDir():
			return fmt.Errorf("%q is a link or a file, where the outputs have a directory; choose another target", shown)
		case !needsDir && info.IsDir():
			return fmt.Errorf("%q is a directory, where the outputs have a file; choose another target", shown)
		case !needsDir && !c.Overwrite:
			return fmt.Errorf("%q %w", shown, ErrExists)
		}
	}
	return nil
}

func (c Copy) writeFile(root *os.Root, name string, h *tar.Header, content io.Reader, buffer []byte) error {
	// The old file is removed first: it may be a link, and writing through a link could change a file anywhere.
	if c.Overwrite {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	create := func() (*os.File, error) {
		return root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(h.Mode&0o755|0o600))
	}
	file, err := create()
	if errors.Is(err, fs.ErrNotExist) { // Most files find their directory already there.
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		file, err = create()
	}
	if err != nil {
		return err
	}
	// The struct hides the file's ReadFrom, which would allocate a buffer for each file.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer)
	return errors.Join(err, file.Close())
}
