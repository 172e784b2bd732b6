package toolboxrpc

import (
	"context"
	"fmt"
)

// Preview is the change that write_file or edit_file would make to a file.
type Preview struct {
	// Diff is a unified diff, with remarks in brackets on lines of their own. It is valid UTF-8 of at
	// most MaxResult bytes, and empty if there is a Problem. Control characters are not escaped.
	Diff string
	// Fingerprint identifies the file's current content or its absence, for Call.ExpectedFingerprint. It reveals nothing
	// of the content, and is valid as long as the scratch directory lasts. It is set even if there is a Problem.
	Fingerprint string
	// Problem is the error text that the tool would return, if the call cannot succeed.
	// Even with hideContent, a Problem reveals whether old_text is in the file.
	Problem string
}

// Preview shows what a call of write_file or edit_file would do now, and changes nothing. With hideContent,
// the diff shows nothing of the current content. The error is that of ctx, or wraps ErrLost.
func (c *Client) Preview(ctx context.Context, call Call, hideContent bool) (Preview, error) {
	req := call.request(OpPreview)
	req.HideContent = hideContent
	reply, err := c.requestOrLost(ctx, req)
	if err != nil {
		return Preview{}, fmt.Errorf("previewing %s: %w", call.Tool, err)
	}
	if reply.IsError {
		hint := lookAlikeNote(string(reply.Path), call.allowsRead)
		return Preview{Fingerprint: reply.Fingerprint, Problem: Truncate(reply.Text + hint)}, nil
	}
	return Preview{Fingerprint: reply.Fingerprint, Diff: Truncate(reply.Text)}, nil
}
