package recorded

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxLine = 64 << 20
	// maxDepth is encoding/json's limit. gjson has none, and validates by recursion.
	maxDepth = 10_000

	// SaveAdvice ends an error about a file that is no journal.
	SaveAdvice = "save a journal with: kubectl gatehouse logs RUN -o json"
)

// ReadFile reads one or more journals, or a run's archive, from the content of a file. deps are those that each run
// started with, or nil.
func (r *Reader) ReadFile(name string, source io.Reader, deps map[string]any) error {
	r.Begin(Run{Name: name, Deps: deps})
	content := bufio.NewReader(source)
	read := r.readLines
	if magic, _ := content.Peek(2); string(magic) == "\x1f\x8b" { // The read reports any error again.
		read = archive.Visitor{Entry: r.Add}.Walk
	}
	if err := read(content); err != nil {
		return fmt.Errorf("%s: %w", text.Name(name), err)
	}
	return r.End()
}

func (r *Reader) readLines(content io.Reader) error {
	lines := bufio.NewScanner(text.NewReader(content))
	lines.Buffer(nil, maxLine)
	var isWhole bool
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		length, line, err := bufio.ScanLines(data, atEOF)
		isWhole = length > 0 && data[length-1] == '\n'
		return length, line, err
	})
	number := 1
	for ; lines.Scan(); number++ {
		// Files that were joined may each have brought a byte order mark.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		e, err := decode(line)
		switch {
		case errors.Is(err, errNotJSON) && !isWhole && r.run != nil:
			r.noteGap("the last line of its journal is cut short")
		case err != nil:
			return fmt.Errorf("line %d: %w", number, err)
		case e.Version != 0: // A pod's log also has the agent's own messages.
			if err := r.Add(e); err != nil {
				return err
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than %d MiB; %s", number, maxLine>>20, SaveAdvice)
	case err == nil && r.run == nil:
		return errors.New("it has no entry of a journal; " + SaveAdvice)
	default:
		return err
	}
}

var errNotJSON = errors.New("it is not a JSON object on one line; " + SaveAdvice)

// decode reads the fields of an entry that a Reader uses. It leaves the frequent types to gjson, as encoding/json would
// take longer over their results and reasoning than the gate takes to judge the call.
func decode(raw []byte) (e journal.Entry, err error) {
	valid := gjson.ValidBytes
	if bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) > maxDepth {
		valid = json.Valid
	}
	if raw[0] != '{' || !valid(raw) {
		return e, errNotJSON
	}
	hasMore := false
	gjson.ParseBytes(raw).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "v":
			e.Version = int(value.Int())
		case "time":
			e.Time, _ = time.Parse(time.RFC3339Nano, value.Str) // Without a time, copies of a journal are not noticed.
		case "calls":
			for _, c := range value.Array() {
				e.Calls = append(e.Calls, journal.ToolCall{ID: copyOf(c.Get("id")), Name: copyOf(c.Get("name")), Arguments: copyOf(c.Get("arguments"))})
			}
		case "text", "symlinks":
			hasMore = true
		case "type":
			e.Type = journal.Type(value.Str)
		case "call":
			e.Call = copyOf(value)
		case "tool":
			e.Tool = copyOf(value)
		case "action":
			e.Action = copyOf(value)
		case "rule":
			e.Rule = copyOf(value)
		case "reason":
			e.Reason = copyOf(value)
		case "path":
			e.Path = copyOf(value)
		case "digest":
			e.Digest = copyOf(value)
		}
		// These come before the long texts of a result.
		return e.Type != journal.Result || e.Call == "" || e.Version == 0 || e.Time.IsZero()
	})
	switch {
	case e.Version == 0:
		return e, nil
	case e.Version != journal.Version:
		return e, journal.ErrNewer
	case e.Type == journal.Turn, e.Type == journal.Result, e.Type == journal.Intent:
		return e, nil
	case (e.Type == journal.Call || e.Type == journal.Verdict) && !hasMore:
		return e, nil
	}
	var whole journal.Entry
	err = json.Unmarshal(raw, &whole)
	return whole, err
}

// copyOf keeps a string from holding its whole line in memory.
func copyOf(value gjson.Result) string { return strings.Clone(value.Str) }
