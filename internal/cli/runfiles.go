package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// The files travel in the run's object, which etcd bounds at 1.5 MiB.
const (
	maxWorkspaceBytes = 1 << 20
	maxWorkspaceFiles = 1024
)

// workspaceFiles collects the values of --file.
type workspaceFiles struct {
	console
	texts map[string]string
	bytes int
}

func readWorkspace(term console, values []string) (*v1alpha1.Workspace, error) {
	if len(values) == 0 {
		return nil, nil
	}
	w := workspaceFiles{console: term, texts: map[string]string{}}
	for _, value := range values {
		if err := w.add(value); err != nil {
			return nil, fmt.Errorf("--file %s: %w", value, err)
		}
	}
	return &v1alpha1.Workspace{Files: w.texts}, nil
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
	before := len(w.texts)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		source := filepath.Join(dir, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type().IsRegular():
			return w.addFile(path.Join(dest, name), source)
		case !entry.IsDir():
			// A link could send a file that the person never meant to share.
			w.notef("warning: left out %q, which is a link or a special file\n", source)
		}
		return nil
	})
	if err == nil && len(w.texts) == before {
		return errors.New("the directory holds no files")
	}
	return err
}

func (w *workspaceFiles) addFile(dest, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxWorkspaceBytes+1))
	if err != nil {
		return err
	}
	w.bytes += len(content)
	switch _, taken := w.texts[dest]; {
	case taken:
		return fmt.Errorf("the workspace already has %q; give this one another name with DEST=PATH", dest)
	case w.bytes > maxWorkspaceBytes:
		return fmt.Errorf("%q takes the files over %d MiB, which is all that a run can hold; give fewer or smaller ones", source, maxWorkspaceBytes>>20)
	case len(w.texts) == maxWorkspaceFiles:
		return fmt.Errorf("there are over %d files, which is all that a run can hold; give fewer", maxWorkspaceFiles)
	case !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0:
		return fmt.Errorf("%q is binary, and a run can hold only UTF-8 text; leave it out, or encode it", source)
	}
	w.texts[dest] = string(content)
	return nil
}
