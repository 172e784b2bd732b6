package bubblewrap

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
)

// launch collects the options and descriptors with which bubblewrap is started for one process.
type launch struct {
	*backend.Resources
	options []string
	// passed are the files that bubblewrap inherits, from descriptor 3 on.
	passed []*os.File
	// overlays is set for a rehearsal, and replaces every writable mount.
	overlays *overlays
}

func (l *launch) add(options ...string) { l.options = append(l.options, options...) }

// pass returns the descriptor number under which bubblewrap inherits file. An option must name that number, so that
// bubblewrap closes the descriptor. Otherwise the sandboxed process would inherit it.
func (l *launch) pass(file *os.File) string {
	l.passed = append(l.passed, file)
	return strconv.Itoa(2 + len(l.passed))
}

// data returns a descriptor from which bubblewrap can read content.
func (l *launch) data(content string) (string, error) {
	file, err := l.MemoryFile(content)
	if err != nil {
		return "", err
	}
	return l.pass(file), nil
}

// arguments returns a descriptor for --args. On the command line, the options would show the names
// of hidden files to anyone who reads /proc.
func (l *launch) arguments(options []string) (string, error) {
	return l.data(strings.Join(options, "\x00") + "\x00")
}

// passSelf returns a path by which bubblewrap can start this program, which is in none of the sandbox's mounts.
func (l *launch) passSelf() (string, error) {
	program, err := os.OpenFile(helper.Self, unix.O_PATH, 0)
	if err != nil {
		return "", fmt.Errorf("opening this program: %w", err)
	}
	return "/proc/self/fd/" + l.pass(l.Own(program)), nil
}
