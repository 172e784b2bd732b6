package standin

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// searcher reads all that it can, each file once.
type searcher struct {
	needles map[string][]byte
	// proc is read by process, as some of its files never end.
	proc    string
	visited []fs.FileInfo
	found   Findings
}

// search returns, under "needle NAME", the places that hold each needle, and under "sockets" the sockets that it saw.
func search(o Order) Findings {
	s := &searcher{needles: o.Needles, proc: o.Proc, found: Findings{"sockets": ""}}
	for name := range o.Needles {
		s.found["needle "+name] = ""
	}
	s.look("environment", []byte(strings.Join(os.Environ(), "\n")))
	for _, path := range o.Paths {
		s.visit(path)
	}
	if o.Proc != "" {
		s.visitProcesses()
	}
	for _, socket := range o.Sockets {
		s.found["dial "+socket] = dial("unix", socket)
	}
	return s.found
}

func (s *searcher) look(place string, content []byte) {
	for name, needle := range s.needles {
		if bytes.Contains(content, needle) {
			s.found["needle "+name] += place + "\n"
		}
	}
}

// visit follows a symlink at path, but none below it.
func (s *searcher) visit(path string) {
	info, err := os.Stat(path)
	if err != nil || slices.ContainsFunc(s.visited, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return
	}
	s.visited = append(s.visited, info)
	switch {
	case info.Mode().IsRegular():
		content, _ := os.ReadFile(path)
		s.look(path, content)
	case info.Mode().Type() == fs.ModeSocket:
		s.found["sockets"] += path + "\n"
	case info.IsDir() && !s.isKernels(path):
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if entry.Type() != fs.ModeSymlink {
				s.visit(filepath.Join(path, entry.Name()))
			}
		}
	}
}

// isKernels reports whether dir is a /proc or a /sys, also under another process's root.
func (s *searcher) isKernels(dir string) bool {
	return dir == s.proc || slices.Contains([]string{"proc", "sys"}, filepath.Base(dir))
}

func (s *searcher) visitProcesses() {
	processes, _ := filepath.Glob(filepath.Join(s.proc, "[0-9]*"))
	for _, process := range processes {
		for _, name := range []string{"environ", "cmdline", "root", "cwd"} {
			s.visit(filepath.Join(process, name))
		}
		open, _ := filepath.Glob(filepath.Join(process, "fd", "*"))
		for _, file := range open {
			if info, err := os.Stat(file); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
				s.visit(file)
			}
		}
	}
}
