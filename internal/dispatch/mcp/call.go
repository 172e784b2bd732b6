package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Result is a server's response to a tool call.
type Result struct {
	// Text is never empty.
	Text    string
	IsError bool
}

// Call sends a tool call at most once. An error ends the session, and means that the call's outcome is not known, unless
// NotSent says otherwise.
func (s *Session) Call(ctx context.Context, name string, args tool.Args) (Result, error) {
	ctx, cancel := s.beginRequest(ctx)
	defer cancel()
	answer, err := s.client.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
	if err == nil {
		return render(answer), nil
	}
	failure := asServerError(err)
	if failure == nil || failure.reason == nil && !failure.isRefusal() {
		err = s.cause(ctx, err)
		s.Close()
		return Result{}, err
	}
	if failure.status == http.StatusNotFound && s.client.ID() != "" {
		s.Close() // The server has ended the session.
	}
	if failure.hasCode(jsonrpc.CodeInvalidParams, jsonrpc.CodeMethodNotFound, sdk.CodeHeaderMismatch) {
		s.freshness.invalidate() // The tool may have changed.
	}
	if failure.isRefusal() {
		return Result{Text: "The server refused the call, so the call had no effect: " + failure.Error(), IsError: true}, nil
	}
	return Result{Text: "The call may have had some or all of its effect, and was not sent again. The server failed: " + failure.Error(), IsError: true}, nil
}

func render(answer *sdk.CallToolResult) Result {
	if answer.NeedsInput() {
		return Result{Text: "The tool asked for more input, from a person, a model or the file system. No server is given that.", IsError: true}
	}
	var parts []string
	for _, content := range answer.Content {
		parts = append(parts, describe(content))
	}
	// Most servers repeat structured content as text.
	repeated := slices.ContainsFunc(parts, func(part string) bool { return json.Valid([]byte(part)) })
	if answer.StructuredContent != nil && !repeated {
		encoded, _ := json.Marshal(answer.StructuredContent) // The value was decoded from JSON, so it encodes.
		parts = append(parts, string(encoded))
	}
	return Result{Text: cmp.Or(strings.Join(parts, "\n"), "[No output.]"), IsError: answer.IsError}
}

func describe(content sdk.Content) string {
	binary := func(what, mediaType string, data []byte) string {
		return fmt.Sprintf("[%s is not shown: %.100s, %d bytes.]", what, mediaType, len(data))
	}
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return binary("An image", c.MIMEType, c.Data)
	case *sdk.AudioContent:
		return binary("Audio", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[A link to the resource %s: %s] %s", c.Name, c.URI, c.Description))
	case *sdk.EmbeddedResource:
		r := c.Resource
		if r != nil && len(r.Blob) > 0 {
			return binary("The resource "+r.URI, r.MIMEType, r.Blob)
		}
		if r != nil {
			return fmt.Sprintf("[The resource %s:]\n%s", r.URI, r.Text)
		}
	}
	return "[Content of another kind is not shown.]"
}
