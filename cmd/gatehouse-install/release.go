package main

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const sumsFile = "SHA256SUMS"

// A releaseDir is the folder that make dist writes. Each file is checked against SHA256SUMS when it is used.
type releaseDir struct {
	version string
	dir     string
	sums    map[string]string
}

// openRelease reads the release in dir.
func openRelease(dir string) (*releaseDir, error) {
	lines, err := os.ReadFile(filepath.Join(dir, sumsFile))
	if err != nil {
		return nil, fmt.Errorf("%s is not a release; give --from the folder that make dist wrote: %w", dir, err)
	}
	r := &releaseDir{dir: dir, sums: map[string]string{}}
	for line := range strings.Lines(string(lines)) {
		sum, file, _ := strings.Cut(strings.TrimSpace(line), "  ")
		r.sums[file] = sum
		if version, ok := strings.CutPrefix(file, "gatehouse-"); ok && strings.HasSuffix(version, ".tgz") {
			r.version = strings.TrimSuffix(version, ".tgz")
		}
	}
	if r.version == "" {
		return nil, fmt.Errorf("%s names no chart of Gatehouse; give --from the folder that make dist wrote", filepath.Join(dir, sumsFile))
	}
	return r, nil
}

// chart returns the path of the packaged chart.
func (r *releaseDir) chart() (string, error) {
	return r.verifiedPath("gatehouse-" + r.version + ".tgz")
}

// manifest returns install.yaml with the pushed images in place of the release's own names for them.
func (r *releaseDir) manifest(pushed map[string]string) (string, error) {
	path, err := r.verifiedPath("install.yaml")
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var pairs []string
	for image, reference := range pushed {
		pairs = append(pairs, "gatehouse.local/"+image+":"+r.version, reference)
	}
	return strings.NewReplacer(pairs...).Replace(string(content)), nil
}

// verifiedPath returns the absolute path of a file of the release, if the file matches its checksum.
func (r *releaseDir) verifiedPath(name string) (string, error) {
	path := filepath.Join(r.dir, name)
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("the release is incomplete; copy the whole folder again: %w", err)
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	if hex.EncodeToString(sum.Sum(nil)) != r.sums[name] {
		return "", fmt.Errorf("%s does not match %s; copy the release again", path, sumsFile)
	}
	return filepath.Abs(path)
}
