// Package inject copies the toolbox and bubblewrap into a directory from which they run in any
// image, with or without a C library, and under any user.
package inject

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// The names of the files that Into creates.
const (
	Toolbox = "gatehouse-toolbox"
	// libDir holds bubblewrap, its loader and its libraries.
	libDir = "bubblewrap"
	loader = "ld.so"
	bwrap  = "bwrap"
)

// The loader would preload the libraries that this file names in the user's image, and has no option against that. So
// in the copy of the loader, the path is replaced by one of the same length that cannot exist.
const (
	preloadFile   = "/etc/ld.so.preload\x00"
	noPreloadFile = "/dev/null/.preload\x00"
)

// Into copies the running program, and the bubblewrap on its PATH, into dir.
func Into(ctx context.Context, dir string) error {
	program, err := exec.LookPath(bwrap)
	if err != nil {
		return fmt.Errorf("%w; inject from Gatehouse's agent image", err)
	}
	interpreter, libraries, err := dependencies(ctx, program)
	if err != nil {
		return fmt.Errorf("finding the libraries of %s: %w", program, err)
	}
	lib := filepath.Join(dir, libDir)
	if err := os.MkdirAll(lib, 0o755); err != nil {
		return fmt.Errorf("%w; give a directory that is writable", err)
	}
	errs := []error{
		os.Chmod(lib, 0o755),
		copyFile("/proc/self/exe", filepath.Join(dir, Toolbox)),
		copyFile(program, filepath.Join(lib, bwrap)),
		copyLoader(interpreter, filepath.Join(lib, loader)),
	}
	for name, source := range libraries {
		errs = append(errs, copyFile(source, filepath.Join(lib, name)))
	}
	return errors.Join(errs...)
}

// Bwrap returns the command that starts the bubblewrap that was injected beside program, or nil if none was.
func Bwrap(program string) []string {
	lib := filepath.Join(filepath.Dir(program), libDir)
	if _, err := os.Stat(filepath.Join(lib, loader)); err != nil {
		return nil
	}
	return []string{filepath.Join(lib, loader), "--inhibit-cache", "--library-path", lib, filepath.Join(lib, bwrap)}
}

var listedLibrary = regexp.MustCompile(`(?m)^\s*([^\s/]+) => (/.*) \(0x`)

// dependencies returns the loader of program, and the path at which the loader finds each library.
func dependencies(ctx context.Context, program string) (interpreter string, libraries map[string]string, err error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = file.Close() }()
	section := file.Section(".interp")
	if section == nil {
		return "", nil, errors.New("it names no loader; use a bubblewrap that is linked with glibc")
	}
	name, err := section.Data()
	if err != nil {
		return "", nil, err
	}
	interpreter = strings.TrimRight(string(name), "\x00")
	list := exec.CommandContext(ctx, interpreter, "--list", program)
	list.Env = []string{}
	listing, err := list.CombinedOutput()
	if err != nil {
		return "", nil, fmt.Errorf("%w: %s", err, listing)
	}
	libraries = map[string]string{}
	for _, match := range listedLibrary.FindAllStringSubmatch(string(listing), -1) {
		libraries[match[1]] = match[2]
	}
	return interpreter, libraries, nil
}

func copyLoader(source, target string) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return write(target, bytes.NewReader(bytes.ReplaceAll(content, []byte(preloadFile), []byte(noPreloadFile))))
}

func copyFile(source, target string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return write(target, file)
}

// write makes a file that every user can run, whatever the umask.
func write(target string, content io.Reader) error {
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(0o755), file.Close())
}
