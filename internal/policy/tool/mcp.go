package tool

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	// ServerSeparator stands between the name of an MCP server and that of its tool.
	ServerSeparator = "__"
	// MaxKeptName is how many bytes of SERVER__TOOL are always kept in the name that the model sees.
	MaxKeptName = maxName - len("--0123456789")

	// maxName is the longest name that all model providers accept.
	maxName = 64
)

var (
	refusedInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
	checksummed   = regexp.MustCompile(`--[0-9a-f]{10}$`)
)

// Server is an MCP server. It has either a URL or a Command.
type Server struct {
	Name    string
	URL     string
	Command []string
	Env     map[string]string
	Timeout time.Duration
}

// Address returns the server's URL, or else its command and environment.
func (s *Server) Address() string {
	if s.URL != "" {
		return s.URL
	}
	if len(s.Env) > 0 {
		return fmt.Sprintf("%q with %q", s.Command, s.Env)
	}
	return fmt.Sprintf("%q", s.Command)
}

// Prefix starts the name of each of the server's tools.
func (s *Server) Prefix() string { return s.Name + ServerSeparator }

// ServerOf returns the server part of a tool's name, and whether the name is that of an MCP tool.
func ServerOf(name string) (server string, isMCP bool) {
	server, rest, _ := strings.Cut(name, ServerSeparator)
	return server, rest != ""
}

// Portable returns SERVER__TOOL unchanged if providers accept that name, and otherwise a sanitized name that ends in
// a checksum. The result depends only on the name, so a rule always means the same tool, whatever else the server
// lists.
func Portable(name string) string {
	sanitized := refusedInName.ReplaceAllString(name, "_")
	if sanitized == name && len(name) <= maxName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s--%x", sanitized[:min(len(sanitized), MaxKeptName)], sum[:5])
}

// Listed returns a tool as its server describes it, or says why it cannot be offered.
func (s *Server) Listed(name, description string, schema any) (Tool, error) {
	if name == "" || checksummed.MatchString(s.Prefix()+name) {
		return Tool{}, fmt.Errorf("the name %.80q is empty, or could be taken for that of another tool", name)
	}
	t := Tool{Name: Portable(s.Prefix() + name), Description: description, Category: MCP, Server: s, Remote: name}
	var err error
	if t.shown, t.schema, err = mcpSchema(schema); err != nil {
		return Tool{}, fmt.Errorf("the schema of %.80q %w", name, err)
	}
	return t, nil
}

// Unlisted returns a placeholder for a tool of a server that has not listed its tools. The placeholder accepts any
// arguments.
func (s *Server) Unlisted(name string) Tool {
	t, _ := Tool{Name: name, Category: MCP, Server: s}.WithParameters(nil)
	return t
}
