package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Result is a server's answer to a call.
type Result struct {
	// Text is not empty.
	Text    string
	IsError bool
}

// Call sends a call, once. An error means that no answer came, and ends the session.
func (s *Session) Call(ctx context.Context, name string, args tool.Args) (Result, error) {
	ctx, cancel := s.begin(ctx)
	defer cancel()
	answer, err := s.client.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
	if err == nil {
		return render(answer), nil
	}
	// An error that came with a failing status may mean that the server has forgotten the session.
	if refusal, answered := errors.AsType[*jsonrpc.Error](err); answered && s.setback.Load() == nil && ctx.Err() == nil && !s.Ended() {
		return Result{Text: fmt.Sprintf("The server refused the call: %s (code %d)", refusal.Message, refusal.Code), IsError: true}, nil
	}
	err = s.explain(ctx, err)
	s.Close()
	return Result{}, err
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
		encoded, _ := json.Marshal(answer.StructuredContent) // it came from JSON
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
		if r := c.Resource; r != nil && len(r.Blob) > 0 {
			return binary("The resource "+r.URI, r.MIMEType, r.Blob)
		} else if r != nil {
			return fmt.Sprintf("[The resource %s:]\n%s", r.URI, r.Text)
		}
	}
	return "[Content of another kind is not shown.]"
}
