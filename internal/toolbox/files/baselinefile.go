package files

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// A baseline's file is baselineHeader, and then a record for each entry: the mode, the size, the ctime, the inode, the lengths of
// the path and of the digest, and then those two. Decoding JSON took longer than comparing the workspace.
const (
	baselineHeader = "baseline 2\n"
	recordHead     = 4 + 8 + 8 + 8 + 2 + 1
)

var errBaselineCut = errors.New("the record of what the workspace held at first is damaged")

func (o baselineEntry) appendTo(record []byte, name string) []byte {
	record = binary.BigEndian.AppendUint32(record, uint32(o.Mode))
	record = binary.BigEndian.AppendUint64(record, uint64(o.Size))
	record = binary.BigEndian.AppendUint64(record, uint64(o.ChangeTime))
	record = binary.BigEndian.AppendUint64(record, o.Inode)
	record = binary.BigEndian.AppendUint16(record, uint16(len(name))) // A walk enters no directory past nofollow.MaxPath.
	record = append(record, byte(len(o.Digest)))
	return append(append(record, name...), o.Digest...)
}

func readBaseline(baseline string) (map[string]baselineEntry, error) {
	content, err := os.ReadFile(baseline)
	if err != nil {
		return nil, err
	}
	rest, isCurrent := bytes.CutPrefix(content, []byte(baselineHeader))
	if !isCurrent {
		return readJSONBaseline(content)
	}
	const usualRecord = 88
	all := make(map[string]baselineEntry, len(rest)/usualRecord)
	for len(rest) > 0 {
		if len(rest) < recordHead {
			return nil, errBaselineCut
		}
		nameEnd := recordHead + int(binary.BigEndian.Uint16(rest[28:]))
		end := nameEnd + int(rest[30])
		if len(rest) < end {
			return nil, errBaselineCut
		}
		all[string(rest[recordHead:nameEnd])] = baselineEntry{
			Mode:       fs.FileMode(binary.BigEndian.Uint32(rest)),
			Size:       int64(binary.BigEndian.Uint64(rest[4:])),
			ChangeTime: int64(binary.BigEndian.Uint64(rest[12:])),
			Inode:      binary.BigEndian.Uint64(rest[20:]),
			Digest:     rest[nameEnd:end],
		}
		rest = rest[end:]
	}
	return all, nil
}

// readJSONBaseline reads what release 0.1.0 has left on a run's volume.
func readJSONBaseline(content []byte) (map[string]baselineEntry, error) {
	all := map[string]baselineEntry{}
	for lines := json.NewDecoder(bytes.NewReader(content)); lines.More(); {
		var line struct {
			Path []byte `json:"path"`
			baselineEntry
		}
		if err := lines.Decode(&line); err != nil {
			return nil, err
		}
		all[string(line.Path)] = line.baselineEntry
	}
	return all, nil
}
