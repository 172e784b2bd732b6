package terminal

import (
	"context"
	"fmt"
	"os"
	"time"
)

// typeaheadDelay is how long input is discarded before a prompt, so that the answer to one prompt cannot be taken for
// the answer to the next.
const typeaheadDelay = 500 * time.Millisecond

// Keyboard reads lines from a terminal. It reads only during ReadLine, which leaves the terminal free for an editor.
type Keyboard struct {
	file *os.File
	// pendingRead delivers the result of a read that a cancelled ReadLine left running. It is nil if there is none.
	pendingRead chan typedLine
}

type typedLine struct {
	text string
	err  error
}

// KeyboardOf returns nil unless both standard input and standard error are terminals.
func KeyboardOf(c Streams) *Keyboard {
	file, canType := File(c.In)
	if _, canSee := File(c.ErrOut); !canType || !canSee {
		return nil
	}
	return &Keyboard{file: file}
}

// DiscardTypeahead waits for typeaheadDelay, and discards everything typed until then.
func (k *Keyboard) DiscardTypeahead(ctx context.Context) error {
	over := time.After(typeaheadDelay)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-k.pendingRead:
			k.pendingRead = nil
		case <-over:
			if err := discardInput(k.file); err != nil {
				return fmt.Errorf("discarding what was typed ahead: %w", err)
			}
			select {
			case <-k.pendingRead:
				k.pendingRead = nil
			default:
			}
			return nil
		}
	}
}

// ReadLine returns the next line, or ctx's error if ctx ends first.
func (k *Keyboard) ReadLine(ctx context.Context) (string, error) {
	if k.pendingRead == nil {
		k.pendingRead = make(chan typedLine, 1)
		go func(read chan<- typedLine) {
			line := make([]byte, 4096) // A terminal delivers one line per read, of at most this size.
			n, err := k.file.Read(line)
			read <- typedLine{string(line[:n]), err}
		}(k.pendingRead)
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case line := <-k.pendingRead:
		k.pendingRead = nil
		return line.text, line.err
	}
}
