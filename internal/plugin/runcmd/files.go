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
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// The files travel in the run's object, which etcd bounds at 1.5 MiB.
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
	// files and bytes count what spec holds.
	files, bytes int
	// ignored is what was left out of the current value because git ignores it.
	ignored []string
}

func readWorkspace(streams terminal.Streams, values []string) (*v1alpha1.Workspace, error) {
	if len(values) == 0 {
		return nil, nil
	}
	w := workspaceFiles{Streams: streams}
	for _, value := range values {
		if err := w.add(value); err != nil {
			return nil, fmt.Errorf("--file %s: %w", value, err)
		}
	}
	return &w.spec, nil
}

// add reads [DEST=]PATH. A path below the current directory keeps its name, and another its last part.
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
	if count := len(w.ignored); count > 0 {
		more := ""
		if count > maxNamedIgnored {
			more = fmt.Sprintf(", and %d more", count-maxNamedIgnored)
		}
		w.Notef("warning: left out what git ignores: %s%s; to send one of these, give it its own --file\n",
			strings.Join(w.ignored[:min(count, maxNamedIgnored)], ", "), more)
	}
	if err == nil && w.files == before {
		return errors.New("the directory holds no files to send")
	}
	return err
}

// addTree adds what git does not ignore in a directory.
func (w *workspaceFiles) addTree(dest, dir string) error {
	kept, gitErr := askGit(dir)
	// Git is needed only where there is a sign of it.
	if gitErr != nil && (!errors.Is(gitErr, exec.ErrNotFound) || belowGit(dir)) {
		return gitErr
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		source := filepath.Join(dir, name)
		switch {
		case err != nil || name == ".":
			return err
		case gitErr != nil && (entry.Name() == ".git" || entry.Name() == ".gitignore"):
			return gitErr
		case entry.Name() == ".git", gitErr == nil && !kept.has(name) && (entry.IsDir() || entry.Type().IsRegular()):
			if !entry.IsDir() || holdsFiles(source) {
				w.ignored = append(w.ignored, strconv.Quote(source))
			}
		case entry.Type().IsRegular():
			return w.addFile(path.Join(dest, name), source)
		case !entry.IsDir():
			// A link could send a file that the person never meant to share.
			w.Notef("warning: left out %q, which is a link or a special file\n", source)
		case !isRepository(source):
			return nil
		default:
			err = w.addTree(path.Join(dest, name), source) // It has rules of its own.
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// holdsFiles reports whether there is anything but empty directories in a directory. Git lists none of those.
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
	// The run's user becomes the owner, and so must be able to read. Windows and pipes have no modes to keep.
	if mode := info.Mode().Perm() | 0o400; mode != defaultFileMode && info.Mode().IsRegular() && runtime.GOOS != "windows" {
		put(&w.spec.FileModes, dest, int32(mode))
	}
	return nil
}

// put makes a map only when it gets an entry, so that the manifest has no empty ones.
func put[V any](in *map[string]V, key string, value V) {
	if *in == nil {
		*in = map[string]V{}
	}
	(*in)[key] = value
}
