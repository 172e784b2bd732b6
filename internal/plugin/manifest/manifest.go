// Package manifest reads policies from YAML and JSON files, and gives each the meaning that kubectl would give it. Where
// kubectl would silently drop something, this package reports an error with the file and the line.
//
// cli-runtime's resource.Builder cannot do that: it drops duplicate keys, counts lines from the start of a document, and
// refuses a file that holds a document with no kind. kubectl_test.go compares the two.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const maxFileSize = 64 << 20

// Policy is a ToolPolicy or a ClusterToolPolicy, not yet validated.
type Policy struct {
	File, Kind, Name string
	JSON             json.RawMessage
	// Stored marks a policy that was read from a cluster, as by kubectl get.
	Stored bool

	source document
}

// Read returns the policies in paths, in order. A path is a file, Stdin, or a directory. Read takes the YAML and JSON files
// of a directory, but not its subdirectories, and reads no file twice.
func Read(paths []string, stdin io.Reader) ([]Policy, error) {
	files, err := listFiles(paths)
	if err != nil {
		return nil, err
	}
	var policies []Policy
	for _, file := range files {
		documents, err := readDocuments(file, stdin)
		if err != nil {
			return nil, err
		}
		for _, doc := range documents {
			found, err := policiesIn(doc.value)
			if err != nil {
				return nil, fmt.Errorf("%s: the document at line %d: %w", displayName(file), doc.line, err)
			}
			for _, p := range found {
				p.File, p.source = displayName(file), doc
				policies = append(policies, p)
			}
		}
	}
	return policies, nil
}

// ReadObject returns, as JSON, the one object that a file or Stdin holds.
func ReadObject(file string, stdin io.Reader) (json.RawMessage, error) {
	documents, err := readDocuments(file, stdin)
	if err != nil {
		return nil, err
	}
	if len(documents) == 1 {
		if object, ok := documents[0].value.(map[string]any); ok {
			return json.Marshal(object)
		}
	}
	return nil, fmt.Errorf(`%s: must hold exactly one JSON or YAML object, such as {"region": "eu"}`, displayName(file))
}

func listFiles(paths []string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	add := func(file string) {
		if key, err := filepath.Abs(file); err != nil || !seen[key] {
			files, seen[key] = append(files, file), true
		}
	}
	for _, path := range paths {
		// A path that cannot be read is listed too, so that readDocuments reports the error.
		if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
			add(path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, fmt.Errorf("listing the files: %w", err)
		}
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
				add(filepath.Join(path, entry.Name()))
			}
		}
	}
	return files, nil
}

func readDocuments(file string, stdin io.Reader) ([]document, error) {
	source := stdin
	if file != Stdin {
		opened, err := os.Open(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, errors.Unwrap(err))
		}
		defer func() { _ = opened.Close() }()
		source = opened
	}
	data, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", displayName(file), err)
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: is larger than %d MiB; split it", displayName(file), maxFileSize>>20)
	}
	documents, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", displayName(file), err)
	}
	return documents, nil
}

func displayName(file string) string {
	if file == Stdin {
		return "standard input"
	}
	return file
}
