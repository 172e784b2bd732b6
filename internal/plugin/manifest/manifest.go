// Package manifest reads policies and other objects from YAML and JSON files. Its errors name the file and the line.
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

	"gatehouse.dev/gatehouse/internal/client/decode"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const maxFileSize = 64 << 20

// Policy is a policy, and the file that it came from.
type Policy struct {
	decode.Policy
	File string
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
		found, err := readFile(file, stdin, decode.Policies)
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			policies = append(policies, Policy{p, displayName(file)})
		}
	}
	return policies, nil
}

// ReadObject returns, as JSON, the one object that a file or Stdin holds.
func ReadObject(file string, stdin io.Reader) (json.RawMessage, error) {
	return readFile(file, stdin, decode.Object)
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
		// A path that cannot be read is listed too, so that readFile reports the error.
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

func readFile[T any](file string, stdin io.Reader, parse func([]byte, decode.Limits) (T, error)) (content T, err error) {
	source := stdin
	if file != Stdin {
		opened, err := os.Open(file)
		if err != nil {
			return content, fmt.Errorf("%s: %w", file, errors.Unwrap(err))
		}
		defer func() { _ = opened.Close() }()
		source = opened
	}
	data, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if err != nil {
		return content, fmt.Errorf("%s: %w", displayName(file), err)
	}
	if len(data) > maxFileSize {
		return content, fmt.Errorf("%s: is larger than %d MiB; split it", displayName(file), maxFileSize>>20)
	}
	content, err = parse(data, decode.ForFiles)
	if err != nil {
		return content, fmt.Errorf("%s: %w", displayName(file), err)
	}
	return content, nil
}

func displayName(file string) string {
	if file == Stdin {
		return "standard input"
	}
	return file
}
