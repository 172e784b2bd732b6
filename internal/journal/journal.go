package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/text"
)

// Journal is an open journal file. It is safe for concurrent use.
type Journal struct {
	mu   sync.Mutex
	file *os.File
	echo io.Writer
	// broken is the first failure to write. It may have torn a line, which must then stay the last.
	broken error
}

// Create starts a journal in a new file. Each line is also written to echo.
func Create(path string, echo io.Writer) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("creating the journal: %w", err)
	}
	return &Journal{file: file, echo: echo}, nil
}

// Append stamps an entry and writes it. An Intent is on disk when Append returns.
func (j *Journal) Append(e Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Version, e.Time = Version, time.Now().UTC()
	line, err := Encode([]Entry{e})
	if err != nil {
		return err
	}
	_, _ = j.echo.Write(line) // the log is a copy; the run does not depend on it
	if j.broken != nil {
		return j.broken
	}
	if _, err = j.file.Write(line); err == nil && e.Type == Intent {
		err = j.file.Sync()
	}
	if err != nil {
		j.broken = fmt.Errorf("writing the journal: %w", err)
	}
	return j.broken
}

// Entries reads back all that was appended.
func (j *Journal) Entries() ([]Entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	file, err := os.Open(j.file.Name())
	if err != nil {
		return nil, fmt.Errorf("opening the journal: %w", err)
	}
	defer func() { _ = file.Close() }()
	return Read(file)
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

// Read decodes a journal. A last line that a crash or a full disk cut short is left out.
func Read(r io.Reader) ([]Entry, error) {
	var entries []Entry
	for decoder := json.NewDecoder(r); ; {
		var e Entry
		switch err := decoder.Decode(&e); {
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
