package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// largeRepository is the number of files in the repository of the rows that need a large one.
	largeRepository   = 50_000
	filesPerDirectory = 10
	subdirectories    = 8
)

// sourcePath returns the path of the nth file that writeSources writes, from 0.
func sourcePath(n int) string {
	extensions := []string{".go", ".ts", ".py", ".md", ".yaml"}
	path := "file" + strconv.Itoa(n) + extensions[n%len(extensions)]
	// The directories are numbered level by level, so 50,000 files lie up to five levels deep.
	for dir := n / filesPerDirectory; dir > 0; dir = (dir - 1) / subdirectories {
		path = filepath.Join("pkg"+strconv.Itoa((dir-1)%subdirectories), path)
	}
	return path
}

// writeSources writes that many text files of about 1 kB under dir. No two are alike.
func writeSources(dir string, files int) error {
	for n := range files {
		path := filepath.Join(dir, sourcePath(n))
		if n%filesPerDirectory == 0 {
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return err
			}
		}
		var content []byte
		for line := range 10 + n%30 {
			content = fmt.Appendf(content, "const value%d_%d = compute(%d, \"item\")\n", n, line, n*7919+line*104729)
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// makeRepository makes dir a git repository whose one commit, on main, has a .gitignore and the
// files of writeSources. Its objects are packed, as after a clone.
func makeRepository(ctx context.Context, dir string, files int) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/build/\nnode_modules/\n*.log\n.env\n"), 0o644); err != nil {
		return err
	}
	if err := writeSources(dir, files); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "-q", "-b", "main"},
		// Git writes files above the threshold straight into one pack.
		{"-c", "core.bigFileThreshold=1", "add", "-A"},
		{"-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-q", "-m", "Add the sources"},
		{"repack", "-q", "-d"},
	} {
		git := exec.CommandContext(ctx, "git", args...)
		git.Dir = dir
		git.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, out)
		}
	}
	return nil
}
