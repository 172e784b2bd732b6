package region

import (
	"errors"
	"io/fs"
	"os"
)

// File is an open file or directory. Backends mount files and attach rules by descriptor, because a process could
// replace a path with a symlink.
type File struct {
	*os.File
	Type fs.FileMode
}

// NewFile wraps the results of a call that opens a file.
func NewFile(file *os.File, err error) (File, error) {
	if err != nil {
		return File{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return File{}, errors.Join(err, file.Close())
	}
	return File{file, info.Mode().Type()}, nil
}
