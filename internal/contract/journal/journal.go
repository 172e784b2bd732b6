package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/text"
)

// Journal is an open journal file. It is safe for concurrent use.
type Journal struct {
	mu   sync.Mutex
	file *os.File
	echo io.Writer
	// size is the offset at which the last whole line ends. synced is how many bytes are on disk, and reserved
	// is how many the file system has allocated.
	size, synced, reserved int64
	// sum is the checksum of the last line, which also covers all earlier lines.
	sum uint32
	// turns locates each Turn entry, including those of earlier runs, whose numbers may have gaps.
	turns []turnStart
	// writeErr stops all further writes. A failed write may leave a partial line, which must stay the last line.
	writeErr error
}

type turnStart struct {
	number int
	offset int64
}

// durable entries are synced to disk at once. Losing one would repeat a paid turn or a call, or lose a decision.
var durable = []Type{Start, Continue, Workspace, Turn, Checkpoint, Rehearsal, Intent, Result, Leave, Proposal, Commit, Push, PullRequestResult}

// reserve is the disk space that is allocated ahead of the journal's end, as tools may fill the volume.
const reserve = 4 << 20

// Append sets an entry's version and time, and writes the entry. For a durable entry, it also syncs the file.
func (j *Journal) Append(e Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Version, e.Time = Version, time.Now().UTC()
	line, err := Encode([]Entry{e})
	if err != nil {
		return err
	}
	j.log(e, line)
	if j.writeErr != nil {
		return j.writeErr
	}
	line, sum := addChecksum(line, j.sum)
	if end := j.size + int64(len(line)); end+reserve/2 > j.reserved {
		if err := allocate(j.file, end+reserve); err == nil {
			j.reserved = end + reserve
		}
	}
	isDurable := slices.Contains(durable, e.Type)
	_, err = j.file.Write(line)
	if err == nil && isDurable {
		err = j.file.Sync()
	}
	if err != nil {
		j.writeErr = fmt.Errorf("writing the journal: %w", err)
		return j.writeErr
	}
	j.index(e, len(line), sum)
	if isDurable {
		j.synced = j.size
	}
	return nil
}

// Synced returns how many bytes are known to be on disk.
func (j *Journal) Synced() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.synced
}

// SyncVolume syncs the journal's whole file system, including what tools have written.
func (j *Journal) SyncVolume() error {
	if err := syncFileSystem(j.file); err != nil {
		return fmt.Errorf("syncing the volume: %w", err)
	}
	return nil
}

// log copies an entry to the log, without the field Whole, which would flood the log.
func (j *Journal) log(e Entry, line []byte) {
	if e.Unwrapped().Whole != "" || line == nil {
		e = e.withOwnEarlier()
		dropWhole(cmp.Or(e.Earlier, &e))
		line, _ = Encode([]Entry{e}) // The entry has been encoded before, so this cannot fail.
	}
	_, _ = j.echo.Write(line) // The run does not depend on the log.
}

func (j *Journal) index(e Entry, length int, sum uint32) {
	if turn := e.Unwrapped(); turn.Type == Turn {
		j.turns = append(j.turns, turnStart{turn.Turn, j.size})
	}
	j.size, j.sum = j.size+int64(length), sum
}

// Close closes the file.
func (j *Journal) Close() error { return j.file.Close() }

// Encode returns entries as lines that are safe to print to a terminal.
func Encode(entries []Entry) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, e := range entries {
		if err := encoder.Encode(e); err != nil {
			return nil, fmt.Errorf("encoding a journal entry of type %s: %w", e.Type, err)
		}
	}
	return []byte(text.Escape(lines.String())), nil
}
