// Package release reads a release's folder, as make dist writes it, and pushes its images.
package release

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

// A Release is a folder whose files are checked against its checksums as they are used.
type Release struct {
	Version string
	dir     string
	sums    map[string]string
}

// Open reads the release in dir.
func Open(dir string) (*Release, error) {
	lines, err := os.ReadFile(filepath.Join(dir, sumsFile))
	if err != nil {
		return nil, fmt.Errorf("%s is not a release; give --from the folder that make dist wrote: %w", dir, err)
	}
	r := &Release{dir: dir, sums: map[string]string{}}
	for line := range strings.Lines(string(lines)) {
		sum, file, _ := strings.Cut(strings.TrimSpace(line), "  ")
		r.sums[file] = sum
		if version, ok := strings.CutPrefix(file, "gatehouse-"); ok && strings.HasSuffix(version, ".tgz") {
			r.Version = strings.TrimSuffix(version, ".tgz")
		}
	}
	if r.Version == "" {
		return nil, fmt.Errorf("%s names no chart of Gatehouse; give --from the folder that make dist wrote", filepath.Join(dir, sumsFile))
	}
	return r, nil
}

// Chart returns the path of the packaged chart.
func (r *Release) Chart() (string, error) { return r.checked("gatehouse-" + r.Version + ".tgz") }

// Manifest returns install.yaml with the pushed images in place of the release's own names for them.
func (r *Release) Manifest(pushed map[string]string) (string, error) {
	path, err := r.checked("install.yaml")
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var pairs []string
	for image, reference := range pushed {
		pairs = append(pairs, "gatehouse.local/"+image+":"+r.Version, reference)
	}
	return strings.NewReplacer(pairs...).Replace(string(content)), nil
}

// checked returns the absolute path of a file that has its checksum.
func (r *Release) checked(name string) (string, error) {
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
