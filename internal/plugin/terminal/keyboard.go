package terminal

import (
	"context"
	"fmt"
	"os"
	"time"
)

// glance is how long a question stands before keys count, so that an answer meant for one question
// cannot land on the next.
const glance = 500 * time.Millisecond

// Keyboard reads lines from a terminal. It reads only when asked to, which leaves the terminal free
// for an editor.
type Keyboard struct {
	file *os.File
	// reading is the read that an abandoned question left behind, or nil.
	reading chan typedLine
}

type typedLine struct {
	text string
	err  error
}

// KeyboardOf returns nil unless a person can both see a question and answer it.
func KeyboardOf(c Streams) *Keyboard {
	file, types := File(c.In)
	if _, sees := File(c.ErrOut); !types || !sees {
		return nil
	}
	return &Keyboard{file: file}
}

// DiscardTypeahead waits for a glance, and discards all that was typed until then.
func (k *Keyboard) DiscardTypeahead(ctx context.Context) error {
	for over := time.After(glance); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-k.reading:
			k.reading = nil
		case <-over:
			if err := discardInput(k.file); err != nil {
				return fmt.Errorf("discarding what was typed ahead: %w", err)
			}
			select {
			case <-k.reading:
				k.reading = nil
			default:
			}
			return nil
		}
	}
}

func (k *Keyboard) ReadLine(ctx context.Context) (string, error) {
	if k.reading == nil {
		k.reading = make(chan typedLine, 1)
		go func(read chan<- typedLine) {
			line := make([]byte, 4096) // A terminal gives one line at a time, and none longer.
			n, err := k.file.Read(line)
			read <- typedLine{string(line[:n]), err}
		}(k.reading)
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case line := <-k.reading:
		k.reading = nil
		return line.text, line.err
	}
}
