package repository

import (
	"context"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

// notesDir holds the lists that are too long for a script's arguments or output.
const notesDir = podlayout.GitBase + "/clone"

// readNote returns the fields, each ending in NUL, of a file in notesDir. A missing file has none.
func (r Repository) readNote(ctx context.Context, name string) ([]string, error) {
	entries, err := r.Toolbox.Manifest(ctx, []string{notesDir + "/" + name})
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
