package runcmd

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/gitignore"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// The files are stored in the AgentRun object, which etcd limits to 1.5 MiB.
const (
	maxWorkspaceBytes = 1 << 20
	maxWorkspaceFiles = 1024
)

const (
	defaultFileMode = 0o644
	maxNamedIgnored = 10
)

// workspaceFiles collects the values of --file.
type workspaceFiles struct {
	terminal.Streams
	spec v1alpha1.Workspace
	// files and bytes are the totals so far.
	files, bytes int
	// ignored lists the paths of the current --file that were left out because git ignores them.
	ignored []string
}

// readWorkspace returns base, which may be nil, with the files of values added.
func readWorkspace(streams terminal.Streams, base *v1alpha1.Workspace, values []string) (*v1alpha1.Workspace, error) {
	if len(values) == 0 {
		return base, nil
	}
	w := workspaceFiles{Streams: streams}
	if base != nil {
		w.spec = *base
	}
	for _, value := range values {
		if err := w.add(value); err != nil {
			return nil, fmt.Errorf("--file %s: %w", value, err)
		}
	}
	return &w.spec, nil
}

// add handles one [DEST=]PATH. Without DEST, a path below the current directory keeps its relative name, and any other
// path keeps only its base name.
func (w *workspaceFiles) add(value string) error {
	given, source, named := strings.Cut(value, "=")
	if !named {
		given, source = filepath.Clean(value), value
		if !filepath.IsLocal(source) {
			given = filepath.Base(given)
		}
		given = filepath.ToSlash(given)
	}
	dest, err := workspace.Clean(given)
	if err != nil {
		return fmt.Errorf("its name in the workspace (DEST in DEST=PATH) %w", err)
	}
	switch info, err := os.Stat(source); {
	case err != nil:
		return err
	case info.IsDir():
		return w.addDirectory(dest, source)
	case dest == "." || strings.HasSuffix(given, "/"):
		dest = path.Join(dest, filepath.Base(source))
	}
	return w.addFile(dest, source)
}

func (w *workspaceFiles) addDirectory(dest, dir string) error {
	before := w.files
	w.ignored = nil
	err := w.addTree(dest, dir)
	if len(w.ignored) > 0 {
		w.Notef("warning: left out what git ignores: %s; to send one of these, give it its own --file\n",
			text.List(w.ignored, maxNamedIgnored, strconv.Quote))
	}
	if err == nil && w.files == before {
		return errors.New("the directory holds no files to send")
	}
	return err
}

// tree is a directory that is being added, with git's answer about its files.
type tree struct {
	dest, dir string
	kept      gitignore.Kept
	// gitMissing is the error from running git, if git is not installed. kept is then empty.
	gitMissing error
}

// ignores reports whether an entry is left out because of git. Links and special files get their own warning.
func (t tree) ignores(name string, entry fs.DirEntry) bool {
	if entry.Name() == ".git" {
		return true
	}
	return t.gitMissing == nil && (entry.IsDir() || entry.Type().IsRegular()) && !t.kept.Has(name)
}

// addTree adds the files below dir that git does not ignore.
func (w *workspaceFiles) addTree(dest, dir string) error {
	kept, err := gitignore.AskGit(dir)
	// A directory that has nothing to do with git can be sent without git.
	if err != nil && (!errors.Is(err, exec.ErrNotFound) || gitignore.InRepository(dir)) {
		return err
	}
	return w.addEntries(tree{dest: dest, dir: dir, kept: kept, gitMissing: err}, ".")
}

// addEntries adds the entries of one directory of a tree. parent is relative to the tree.
func (w *workspaceFiles) addEntries(t tree, parent string) error {
	entries, err := os.ReadDir(filepath.Join(t.dir, parent))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.addEntry(t, path.Join(parent, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspaceFiles) addEntry(t tree, name string, entry fs.DirEntry) error {
	dest, source := path.Join(t.dest, name), filepath.Join(t.dir, name)
	switch {
	case t.gitMissing != nil && (entry.Name() == ".git" || entry.Name() == ".gitignore"):
		return t.gitMissing // Only git can tell which files must be left out.
	case t.ignores(name, entry):
		if !entry.IsDir() || holdsFiles(source) {
			w.ignored = append(w.ignored, source)
		}
		return nil
	case entry.Type().IsRegular():
		return w.addFile(dest, source)
	case !entry.IsDir():
		// Following a link could send a file that the user never meant to share.
		w.Notef("warning: left out %q, which is a link or a special file\n", source)
		return nil
	case gitignore.IsRepository(source):
		return w.addTree(dest, source) // A nested repository has its own ignore rules.
	default:
		return w.addEntries(t, name)
	}
}

// holdsFiles reports whether dir contains anything other than empty directories. Git never lists an empty directory, so
// its absence does not mean that git ignores it.
func holdsFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() || holdsFiles(filepath.Join(dir, entry.Name()))
	})
}

func (w *workspaceFiles) addFile(dest, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	content, err := io.ReadAll(io.LimitReader(file, maxWorkspaceBytes+1))
	if err != nil {
		return err
	}
	size, isText := len(content), utf8.Valid(content) && bytes.IndexByte(content, 0) < 0
	if !isText {
		size = base64.StdEncoding.EncodedLen(size)
	}
	w.files, w.bytes = w.files+1, w.bytes+size
	const advice = "give fewer or smaller ones, or have the run clone a repository or mount a volume"
	_, taken := w.spec.Files[dest]
	switch {
	case taken || w.spec.BinaryFiles[dest] != nil:
		return fmt.Errorf("the workspace already has %q; give this one another name with DEST=PATH", dest)
	case !utf8.ValidString(dest):
		return fmt.Errorf("the name %q is not UTF-8; rename the file", dest)
	case w.bytes > maxWorkspaceBytes:
		return fmt.Errorf("%q takes the files over %d MiB, which is all that a run can hold, with binary ones as base64; %s",
			source, maxWorkspaceBytes>>20, advice)
	case w.files > maxWorkspaceFiles:
		return fmt.Errorf("there are over %d files, which is all that a run can hold; %s", maxWorkspaceFiles, advice)
	case isText:
		put(&w.spec.Files, dest, string(content))
	default:
		put(&w.spec.BinaryFiles, dest, content)
	}
	// The run's user will own the file, and must be able to read it. Pipes and Windows files have no mode worth keeping.
	if mode := info.Mode().Perm() | 0o400; mode != defaultFileMode && info.Mode().IsRegular() && runtime.GOOS != "windows" {
		put(&w.spec.FileModes, dest, int32(mode))
	}
	return nil
}

// put creates the map on its first entry, so that the manifest has no empty maps.
func put[V any](in *map[string]V, key string, value V) {
	if *in == nil {
		*in = map[string]V{}
	}
	(*in)[key] = value
}
