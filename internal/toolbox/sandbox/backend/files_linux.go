package backend

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// MemoryFile returns an anonymous file with the given content.
func (r *Resources) MemoryFile(content string) (*os.File, error) {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("creating a file in memory: %w", err)
	}
	file := r.Own(os.NewFile(uintptr(fd), "memory"))
	if _, err := file.WriteAt([]byte(content), 0); err != nil {
		return nil, fmt.Errorf("filling a file in memory: %w", err)
	}
	return file, nil
}

// OpenRegion opens a path of the workspace without following a symlink. With create, a missing path gets a placeholder.
func (r *Resources) OpenRegion(w Workspace, name string, create bool) (region.File, error) {
	r.Placeholders.Hold(name)
	r.held = append(r.held, name)
	file, err := nofollow.OpenBeneath(w.Top.File, name, unix.O_PATH)
	if create && errors.Is(err, unix.ENOENT) {
		// If this fails, either the path is still missing or another call has just created it. The next open shows which.
		_ = r.Placeholders.Create(name)
		file, err = nofollow.OpenBeneath(w.Top.File, name, unix.O_PATH)
	}
	if err == nil {
		r.Own(file)
	}
	return region.NewFile(file, err)
}
