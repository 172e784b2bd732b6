package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// launch gathers what one sandbox is started with.
type launch struct {
	options []string
	// passed are the files that it inherits, from descriptor 3 on.
	passed []*os.File
	// owned are the files to close, and held the placeholder paths to release, when it is over.
	owned []*os.File
	held  []string
	// stage is set for a rehearsal, and takes the place of every writable mount.
	stage *stage
}

func (l *launch) add(options ...string) { l.options = append(l.options, options...) }

func (l *launch) own(file *os.File) *os.File {
	l.owned = append(l.owned, file)
	return file
}

// pass returns the descriptor under which bubblewrap finds file. An option must name it, so that
// bubblewrap closes it; else the sandboxed process would inherit it.
func (l *launch) pass(file *os.File) string {
	l.passed = append(l.passed, file)
	return strconv.Itoa(2 + len(l.passed))
}

// data returns a descriptor from which bubblewrap can read content.
func (l *launch) data(content string) (string, error) {
	file, err := l.memoryFile(content)
	if err != nil {
		return "", err
	}
	return l.pass(file), nil
}

func (l *launch) memoryFile(content string) (*os.File, error) {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("creating a file in memory: %w", err)
	}
	file := l.own(os.NewFile(uintptr(fd), "memory"))
	if _, err := file.WriteAt([]byte(content), 0); err != nil {
		return nil, fmt.Errorf("filling a file in memory: %w", err)
	}
	return file, nil
}

// arguments returns a descriptor for --args. On the command line, the options would show the names
// of hidden files to anyone who reads /proc.
func (l *launch) arguments(options []string) (string, error) {
	return l.data(strings.Join(options, "\x00") + "\x00")
}

func (l *launch) closeFiles() {
	for _, file := range l.owned {
		_ = file.Close()
	}
	l.owned = nil
}
