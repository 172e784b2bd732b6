//go:build !linux

package files

import (
	"io/fs"
	"os"
)

func checkWritable(dir *os.Root) error {
	info, err := dir.Stat(".")
	if err == nil && info.Mode()&0o222 == 0 {
		return fs.ErrPermission
	}
	return err
}
