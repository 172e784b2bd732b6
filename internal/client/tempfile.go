package client

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
)

// The limits on the temporary files of guarded reads. The chart gives the console's /tmp room for maxTempBytes.
const (
	maxGuardedArchive = 256 << 20
	maxTempBytes      = 768 << 20
)

// tempBytes is what the open temporary files of this process have reserved. All clients share one disk.
var tempBytes atomic.Int64

type tempFile struct {
	*os.File
	release func()
}

// newTempFile reserves some bytes until the file is closed.
func newTempFile(reserve int64) (*tempFile, error) {
	release := sync.OnceFunc(func() { tempBytes.Add(-reserve) })
	if tempBytes.Add(reserve) > maxTempBytes {
		release()
		return nil, errors.New("too many large archives are being read; try again in a minute")
	}
	file, err := os.CreateTemp("", "gatehouse-*.tar.gz")
	if err != nil {
		release()
		return nil, fmt.Errorf("making room for the archive: %w; set TMPDIR", err)
	}
	_ = os.Remove(file.Name()) // Unlinking the open file now means that even a killed process leaves nothing behind.
	return &tempFile{file, release}, nil
}

func (t *tempFile) Close() error {
	defer t.release()
	defer func() { _ = os.Remove(t.Name()) }() // Only on Windows does the file still have a name.
	return t.File.Close()
}
