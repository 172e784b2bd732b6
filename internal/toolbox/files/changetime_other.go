//go:build !linux

package files

import (
	"io/fs"
	"os"
)

func changeTime(fs.FileInfo) int64 { return 0 }

func inode(fs.FileInfo) uint64 { return 0 }

func timesShowWrites(*os.Root) bool { return false }
