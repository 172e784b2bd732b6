package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxPages       = 100
	maxTools       = 500
	maxDescription = 4 << 10
)

// Listing is the list of a server's tools.
type Listing struct {
	// Tools are sorted by name, so that the same tools always produce the same prompt.
	Tools []tool.Tool
	// LeftOut has a reason for each tool that cannot be offered to the model.
	LeftOut []string
}

// List asks the server for its tools. A failure ends the session.
func (s *Session) List(ctx context.Context) (Listing, error) {
	s.freshness.beginListing()
	ctx, cancel := s.beginRequest(ctx)
	defer cancel()
	listed, err := s.listAllPages(ctx)
	if err != nil {
		err = fmt.Errorf("listing its tools: %w", s.cause(ctx, err))
		s.Close()
		return Listing{}, err
	}

	var listing Listing
	uses := map[string]int{}
	for _, d := range listed {
		// The tool's annotations, such as readOnlyHint, are ignored, because the server could lie in them.
		t, err := s.server.Listed(d.Name, text.Cut(cmp.Or(d.Description, d.Title, d.Name), maxDescription), d.InputSchema)
		if err != nil {
			listing.LeftOut = append(listing.LeftOut, err.Error())
			continue
		}
		listing.Tools = append(listing.Tools, t)
		uses[t.Name]++
		if uses[t.Name] == 2 {
			listing.LeftOut = append(listing.LeftOut, "more than one tool would be named "+t.Name)
		}
	}
	listing.Tools = slices.DeleteFunc(listing.Tools, func(t tool.Tool) bool { return uses[t.Name] > 1 })
	slices.SortFunc(listing.Tools, func(a, b tool.Tool) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(listing.LeftOut)
	return listing, nil
}

func (s *Session) listAllPages(ctx context.Context) (tools []*sdk.Tool, err error) {
	var cursor string
	for range maxPages {
		page, err := s.client.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		tools, cursor = append(tools, page.Tools...), page.NextCursor
		if len(tools) > maxTools {
			return nil, fmt.Errorf("it has more than %d; set it up to offer fewer", maxTools)
		}
		if cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("the list goes on past %d pages", maxPages)
}

// inspectPages sees each page of tools before the SDK does.
func (s *Session) inspectPages(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if page, _ := result.(*sdk.ListToolsResult); page != nil {
			// The SDK would dereference a null entry.
			page.Tools = slices.DeleteFunc(page.Tools, func(t *sdk.Tool) bool { return t == nil })
			// With a TTL, the SDK would answer the next listing from its cache, even after a missed notification.
			s.freshness.addPage(page.TTLMs)
			page.TTLMs = 0
		}
		return result, err
	}
}
