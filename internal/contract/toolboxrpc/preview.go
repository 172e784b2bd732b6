package toolboxrpc

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
)

// Preview is what write_file or edit_file would make of a file.
type Preview struct {
	// Diff is a unified diff, with remarks in brackets on lines of their own. It is valid UTF-8 of at
	// most MaxResult bytes, and empty if there is a Problem. Control characters are not escaped.
	Diff string
	// Fingerprint identifies the file's present content or its absence, for Call.Expect. It tells
	// nothing of the content, and holds as long as scratch lasts. It is set even if there is a Problem.
	Fingerprint string
	// Problem is set when the call cannot run, to the text that the tool would give. Even in a
	// blind preview, that tells whether old_text is in the file.
	Problem string
}

// Preview shows what a call of write_file or edit_file would do now, and changes nothing. If blind,
// the diff shows nothing of the present content. The error is that of ctx, or wraps ErrLost.
func (c *Client) Preview(ctx context.Context, call Call, blind bool) (Preview, error) {
	req := call.request(wire.Preview)
	req.Blind = blind
	reply, err := c.ask(ctx, req)
	if err != nil {
		return Preview{}, fmt.Errorf("previewing %s: %w", call.Tool, err)
	}
	if reply.IsError {
		hint := lookAlikeNote(string(reply.Path), func(name string) bool { return call.Follow != nil && call.Follow(name) })
		return Preview{Fingerprint: reply.Fingerprint, Problem: wire.Bounded(reply.Text + hint)}, nil
	}
	return Preview{Fingerprint: reply.Fingerprint, Diff: wire.Bounded(reply.Text)}, nil
}
