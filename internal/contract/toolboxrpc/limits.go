package toolboxrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// The toolbox keeps to these limits, and the client enforces them again.
const (
	// MaxReply is the longest line that the client accepts, and the most Data in one reply.
	MaxReply = 1 << 20
	// BulkBuffer is the size of the buffers for the replies of a bulk operation.
	BulkBuffer = 64 << 10
	// MaxResult is the most bytes in the text of a result.
	MaxResult = 64 << 10
	// MaxWhole is the most bytes that are kept of a process's output, for Result.Whole.
	MaxWhole = 1 << 20
	// MaxSmall is the size of the largest file that FetchSmall takes. Its content fits one reply.
	MaxSmall = MaxReply / 4
	// MaxEntries is the most entries in a manifest.
	MaxEntries = 100_000
	// FileToolTimeout is how long a file tool may take.
	FileToolTimeout = time.Minute
	// MaxDepsPatch is the size of the largest patch of deps.
	MaxDepsPatch = 256 << 10
)

// Truncate cuts a text from the toolbox to MaxResult bytes. The tools' own limits are lower.
func Truncate(text string) string {
	const notice = "\n[Cut: the result was too long.]"
	if len(text) <= MaxResult {
		return text
	}
	return strings.ToValidUTF8(text[:MaxResult-len(notice)], "") + notice
}

// CheckDepsPatch validates the JSON merge patch by which a custom tool changes the run's deps.
func CheckDepsPatch(patch []byte) error {
	switch {
	case len(patch) > MaxDepsPatch:
		return fmt.Errorf("is larger than %d KiB; write only the keys that change", MaxDepsPatch>>10)
	case !utf8.Valid(patch) || !json.Valid(patch) || !bytes.HasPrefix(bytes.TrimSpace(patch), []byte("{")):
		return errors.New("is not one JSON object; write a JSON merge patch, or do not create the file")
	}
	return nil
}
