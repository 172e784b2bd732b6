package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
)

// DamageError says that a complete line is not an entry that this release can read.
type DamageError struct {
	// Line counts from 1, starting where the read began.
	Line  int
	Cause error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("line %d of the journal cannot be read: %v", e.Line, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }

// All yields the entries appended so far, and holds one in memory at a time. It stops after an error.
func (j *Journal) All() iter.Seq2[Entry, error] {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.between(0, j.size)
}

// OfTurn yields a Turn entry and the entries up to the next Turn. Turn 0 has the entries before the first Turn.
func (j *Journal) OfTurn(turn int) iter.Seq2[Entry, error] {
	j.mu.Lock()
	defer j.mu.Unlock()
	after := func(turn int) int64 {
		if i := slices.IndexFunc(j.turns, func(t turnStart) bool { return t.number > turn }); i >= 0 {
			return j.turns[i].offset
		}
		return j.size
	}
	switch {
	case turn < 0:
		return j.between(0, 0)
	case turn == 0:
		return j.between(0, after(0))
	}
	return j.between(after(turn-1), after(turn))
}

var errStop = errors.New("no more entries are wanted")

func (j *Journal) between(start, end int64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		file, err := os.Open(j.file.Name())
		if err != nil {
			yield(Entry{}, fmt.Errorf("opening the journal: %w", err))
			return
		}
		defer func() { _ = file.Close() }()
		err = scan(io.NewSectionReader(file, start, end-start), func(e Entry, _ []byte) error {
			if !yield(e, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(Entry{}, err)
		}
	}
}

// Entries reads back all that was appended.
func (j *Journal) Entries() ([]Entry, error) {
	var entries []Entry
	for e, err := range j.All() {
		if err != nil {
			return entries, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// scan calls visit for each complete line. It stops at the first error.
func scan(r io.Reader, visit func(Entry, []byte) error) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the journal: %w", err)
		}
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return &DamageError{Line: number, Cause: err}
		}
		if e.Version != Version {
			return &DamageError{Line: number, Cause: fmt.Errorf("it has format version %d; this release reads version %d", e.Version, Version)}
		}
		if err := visit(e, line); err != nil {
			return &DamageError{Line: number, Cause: err}
		}
	}
}

// Read decodes a journal. A last line that a crash or a full disk cut short is left out.
func Read(r io.Reader) ([]Entry, error) {
	var entries []Entry
	for decoder := json.NewDecoder(r); ; {
		var e Entry
		err := decoder.Decode(&e)
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return entries, nil
		case err != nil:
			return entries, fmt.Errorf("reading entry %d of the journal: %w", len(entries)+1, err)
		case e.Version != Version:
			return entries, fmt.Errorf("entry %d of the journal has format version %d; this release reads version %d",
				len(entries)+1, e.Version, Version)
		}
		entries = append(entries, e)
	}
}

// Decoding returns a function that decodes a line of a journal, and calls visit with its entry.
func Decoding(visit func(Entry) error) func(line []byte) error {
	return func(line []byte) error {
		entries, err := Read(bytes.NewReader(line))
		for i := 0; err == nil && i < len(entries); i++ {
			err = visit(entries[i])
		}
		return err
	}
}

// Of returns an iterator like that of All, over entries that are in memory.
func Of(entries ...Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for _, e := range entries {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// ErrNewer is the error for a log that a later release has written.
var ErrNewer = errors.New("the journal has a format that this release cannot read; update to the cluster's release")

// ReadLog visits the entries in an agent's log, which also has the agent's own messages.
func ReadLog(log io.Reader, visit func(Entry) error) error {
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the pod's log: %w", err)
		}
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil || e.Version == 0 {
			continue
		}
		if e.Version != Version {
			return ErrNewer
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}
