package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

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
		switch {
		case json.Unmarshal(line, &e) != nil, e.Version == 0:
		case e.Version != Version:
			return ErrNewer
		default:
			if err := visit(e); err != nil {
				return err
			}
		}
	}
}
