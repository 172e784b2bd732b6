package journal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
)

// On disk, each line ends in the field "sum": a checksum of the rest of it and of all lines before it.
// It shows a line that was changed, lost or moved, which could otherwise have a call run twice.
const (
	sealFormat = `,"sum":"%08x"}` + "\n"
	sealLength = len(`,"sum":"12345678"}` + "\n")
)

var errChecksum = errors.New("its checksum is wrong, so it was changed, or a line before it is missing")

// seal adds the checksum to an encoded entry.
func seal(line []byte, previous uint32) ([]byte, uint32) {
	body := bytes.TrimSuffix(line, []byte("}\n"))
	sum := crc32.Update(previous, crc32.IEEETable, body)
	return fmt.Appendf(body, sealFormat, sum), sum
}

// check returns the checksum of a line that has the right one.
func check(line []byte, previous uint32) (uint32, error) {
	body := line[:max(0, len(line)-sealLength)]
	sum := crc32.Update(previous, crc32.IEEETable, body)
	if string(line[len(body):]) != fmt.Sprintf(sealFormat, sum) {
		return 0, errChecksum
	}
	return sum, nil
}
