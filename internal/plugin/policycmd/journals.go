package policycmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/text"
)

var extensions = []string{".jsonl", ".ndjson", ".json", ".tar.gz", ".tgz"}

// journalFiles returns the journals that paths name, each once. A directory stands for the journals at any depth in it.
func journalFiles(paths []string) (files []string, err error) {
	seen := map[string]bool{}
	add := func(file string) {
		if key, err := filepath.Abs(file); err != nil || !seen[key] {
			files, seen[key] = append(files, file), true
		}
	}
	for _, path := range paths {
		// A path that cannot be read is listed too, so that readJournal reports the error.
		if info, err := os.Stat(path); path == manifest.Stdin || err != nil || !info.IsDir() {
			add(path)
			continue
		}
		found := false
		// With the separator, WalkDir also enters a path that is a link to a directory.
		err := filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
			hasExtension := func(extension string) bool { return strings.HasSuffix(strings.ToLower(file), extension) }
			// macOS keeps a file's metadata in ._NAME.
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), "._") && slices.ContainsFunc(extensions, hasExtension) {
				found = true
				add(file)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("listing the journals: %w", err)
		}
		if !found {
			return nil, fmt.Errorf("%s has no file that ends in %s; %s", path, strings.Join(extensions, ", "), recorded.SaveAdvice)
		}
	}
	return files, nil
}

func readJournal(reader *recorded.Reader, file string, stdin io.Reader, deps map[string]any) error {
	if file == manifest.Stdin {
		return reader.ReadFile("standard input", stdin, deps)
	}
	opened, err := os.Open(file)
	if err != nil {
		return fmt.Errorf("%s: %w", text.Name(file), errors.Unwrap(err))
	}
	defer func() { _ = opened.Close() }()
	return reader.ReadFile(file, opened, deps)
}
