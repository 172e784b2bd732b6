package journal

import (
	"bytes"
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
	// size is where the last whole line ends, synced how much of that is on disk, and reserved how much
	// room the file system has set aside.
	size, synced, reserved int64
	// sum is the checksum of the last line, and so of all before it.
	sum uint32
	// turns has the offset of each Turn entry.
	turns []int64
	// broken is why nothing more is written. A failure may have torn a line, which must then stay the last.
	broken error
}

// durable are the entries whose loss would have something paid for or done twice, or a decision lost.
var durable = []Type{Start, Workspace, Turn, Checkpoint, Rehearsal, Intent, Result, Leave}

// reserve is the room that is kept ahead of the journal, on a volume that tools may fill.
const reserve = 4 << 20

// Append stamps an entry and writes it. One that is durable is on disk when Append returns, with all before it.
func (j *Journal) Append(e Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Version, e.Time = Version, time.Now().UTC()
	line, err := Encode([]Entry{e})
	if err != nil {
		return err
	}
	j.log(e, line)
	if j.broken != nil {
		return j.broken
	}
	line, sum := seal(line, j.sum)
	if end := j.size + int64(len(line)); end+reserve/2 > j.reserved && allocate(j.file, end+reserve) == nil {
		j.reserved = end + reserve
	}
	_, err = j.file.Write(line)
	if err == nil && slices.Contains(durable, e.Type) {
		if err = j.file.Sync(); err == nil {
			j.synced = j.size + int64(len(line))
		}
	}
	if err != nil {
		j.broken = fmt.Errorf("writing the journal: %w", err)
		return j.broken
	}
	j.index(e, len(line), sum)
	return nil
}

// Synced returns how many bytes are known to be on disk.
func (j *Journal) Synced() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.synced
}

// SyncVolume puts on disk all that has been written to the journal's file system, by anyone.
func (j *Journal) SyncVolume() error {
	if err := syncFileSystem(j.file); err != nil {
		return fmt.Errorf("syncing the volume: %w", err)
	}
	return nil
}

// log echoes an entry without its Whole, which would flood the log.
func (j *Journal) log(e Entry, line []byte) {
	if e.Whole != "" || line == nil {
		e.Whole = ""
		line, _ = Encode([]Entry{e}) // it has been encoded before
	}
	_, _ = j.echo.Write(line) // the log is a copy; the run does not depend on it
}

func (j *Journal) index(e Entry, length int, sum uint32) {
	if e.Type == Turn {
		j.turns = append(j.turns, j.size)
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
