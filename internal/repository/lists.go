package repository

import (
	"context"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

// listsDir holds the lists that the scripts read and write, which are too long for arguments or standard output.
const listsDir = podlayout.GitBase + "/clone"

// readList returns the NUL-terminated fields of a file in listsDir. A missing file has no fields.
func (r Repository) readList(ctx context.Context, name string) ([]string, error) {
	entries, err := r.Toolbox.Manifest(ctx, []string{listsDir + "/" + name})
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	var content strings.Builder
	if err := r.Toolbox.Fetch(ctx, entries[0], &content); err != nil {
		return nil, fmt.Errorf("reading the list of %s: %w", name, err)
	}
	fields := strings.Split(content.String(), "\x00")
	return fields[:len(fields)-1], nil
}
