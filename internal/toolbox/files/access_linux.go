package files

import (
	"os"

	"golang.org/x/sys/unix"
)

func checkWritable(dir *os.Root) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return unix.Faccessat(int(file.Fd()), ".", unix.W_OK, 0)
}
