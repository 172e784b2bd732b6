package archive

import (
	"archive/tar"
	"fmt"
	"io"
	"strings"
	"time"
)

// maxDeleted bounds the list of deleted files. It is above what a toolbox can report.
const maxDeleted = 64 << 20

// WriteDeleted adds the list of deleted files to an archive.
func WriteDeleted(w *tar.Writer, paths []string) error {
	list := strings.Join(paths, "\x00") + "\x00"
	if err := w.WriteHeader(&tar.Header{Name: DeletedName, Mode: 0o644, Size: int64(len(list)), ModTime: time.Now().Truncate(time.Second)}); err != nil {
		return err
	}
	_, err := io.WriteString(w, list)
	return err
}

func readDeleted(r io.Reader, visit func([]string)) error {
	list, err := io.ReadAll(io.LimitReader(r, maxDeleted+1))
	switch {
	case err != nil:
		return fmt.Errorf("reading the archive: %w", err)
	case len(list) > maxDeleted:
		return fmt.Errorf("the archive's %s is over %d MiB", DeletedName, maxDeleted>>20)
	}
	visit(strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 }))
	return nil
}
