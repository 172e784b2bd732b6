// Package mcptest has MCP servers for tests.
package mcptest

import (
	"context"
	_ "embed"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/onsi/ginkgo/v2"
)

// Python is the source of a server with the tools sh, count, die and who.am.i.
//
//go:embed server.py
var Python string

// Server is a server of the official SDK on a loopback address. It lists two tools to a page.
type Server struct {
	*sdk.Server
	URL string

	web     *httptest.Server
	mu      sync.Mutex
	calls   []string
	handler http.Handler
	outage  http.HandlerFunc
}

// NewServer starts a server, for the length of the spec, whose tools repeat their arguments.
func NewServer(tools ...string) *Server {
	s := &Server{Server: sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})}
	for _, name := range tools {
		s.Add(name, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return Text(string(call.Params.Arguments)), nil
		})
	}
	s.Forget()
	s.web = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		handler := s.handler
		if s.outage != nil {
			handler = s.outage
		}
		s.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	s.URL = s.web.URL
	ginkgo.DeferCleanup(func() {
		s.Disconnect()
		s.web.Close()
	})
	return s
}

// Add adds a tool that claims only to read.
func (s *Server) Add(name string, handle sdk.ToolHandler) {
	described := &sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
	s.AddTool(described, func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		s.mu.Lock()
		s.calls = append(s.calls, name)
		s.mu.Unlock()
		return handle(ctx, call)
	})
}

// Calls returns the names of the tools that were called.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Disconnect breaks all connections.
func (s *Server) Disconnect() { s.web.CloseClientConnections() }

// Forget drops all sessions, as a restart does.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.Server }, nil)
}

// Fail passes every request to the handler outage. Fail(nil) restores the server.
func (s *Server) Fail(outage http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = outage
}

// Text is a result of one text.
func Text(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
