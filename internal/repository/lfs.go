package repository

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
)

// maxNamedPointers bounds the LFS files of one repository that are named as left out.
const maxNamedPointers = 10

// fetchLFS replaces the LFS pointers in dir with their files, and names those that stay.
func (c *cloner) fetchLFS(ctx context.Context, dir, address string) error {
	endpoint := strings.TrimSuffix(strings.TrimRight(address, "/"), ".git") + ".git/info/lfs"
	_, err := c.fetch(ctx, "lfs", dir, endpoint)
	cause, err := causeOf(err)
	if err != nil {
		return err
	}
	pointers, err := c.readNote(ctx, "pointers")
	if err != nil || len(pointers) == 0 {
		return err
	}
	var names []string
	for _, name := range pointers[:min(len(pointers), maxNamedPointers)] {
		names = append(names, fmt.Sprintf("%.200q", path.Join(dir, name)))
	}
	if more := len(pointers) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	c.leftOut = append(c.leftOut, fmt.Sprintf("Git LFS left only a pointer at %s: %s", strings.Join(names, ", "), cmp.Or(cause, "its settings exclude it")))
	return nil
}
