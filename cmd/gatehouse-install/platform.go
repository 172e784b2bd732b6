package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// extractValues copies a platform's values file from a packaged chart into dir, and returns its path.
func extractValues(chart, platform, dir string) (string, error) {
	file, err := os.Open(chart)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", chart, err)
	}
	var known []string
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return "", fmt.Errorf("there are no values for the platform %q; choose from %s, or leave --platform out, as other platforms need none",
				platform, strings.Join(known, ", "))
		}
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", chart, err)
		}
		folder, name := path.Split(entry.Name)
		if folder != "gatehouse/platforms/" || name == "" {
			continue
		}
		if name != platform+".yaml" {
			known = append(known, strings.TrimSuffix(name, ".yaml"))
			continue
		}
		values, err := io.ReadAll(entries)
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", chart, err)
		}
		target := filepath.Join(dir, name)
		return target, os.WriteFile(target, values, 0o600)
	}
}
