package journal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
)

// On disk, each line ends in the field "sum", a checksum of the line and of all earlier lines. The checksum
// reveals a line that was changed, lost or moved, which could otherwise make a call run twice.
const (
	checksumFormat = `,"sum":"%08x"}` + "\n"
	checksumLength = len(`,"sum":"12345678"}` + "\n")
)

var errChecksum = errors.New("its checksum is wrong, so it was changed, or a line before it is missing")

// addChecksum adds the checksum to an encoded entry.
func addChecksum(line []byte, previous uint32) ([]byte, uint32) {
	body := bytes.TrimSuffix(line, []byte("}\n"))
	sum := crc32.Update(previous, crc32.IEEETable, body)
	return fmt.Appendf(body, checksumFormat, sum), sum
}

// verifyChecksum returns a line's checksum, or an error if the checksum is wrong.
func verifyChecksum(line []byte, previous uint32) (uint32, error) {
	body := line[:max(0, len(line)-checksumLength)]
	sum := crc32.Update(previous, crc32.IEEETable, body)
	if string(line[len(body):]) != fmt.Sprintf(checksumFormat, sum) {
		return 0, errChecksum
	}
	return sum, nil
}
