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
	// MaxKeptName is how much of SERVER__TOOL is sure to survive in the name that the model is given.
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

// Address says where calls go, or to which program.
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

// ServerOf returns the name of the server to which a tool's name belongs, if it is that of an MCP tool.
func ServerOf(name string) (server string, isMCP bool) {
	server, rest, _ := strings.Cut(name, ServerSeparator)
	return server, rest != ""
}

// Portable returns SERVER__TOOL as it is if providers accept it, and else a likeness that ends in a checksum.
// It depends on nothing else that the server lists, so a rule about a name always means the same tool.
func Portable(name string) string {
	likeness := refusedInName.ReplaceAllString(name, "_")
	if likeness == name && len(name) <= maxName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s--%x", likeness[:min(len(likeness), MaxKeptName)], sum[:5])
}

// Listed returns a tool as its server describes it, or says why it cannot be offered.
func (s *Server) Listed(name, description string, schema any) (Tool, error) {
	if name == "" || checksummed.MatchString(s.Prefix()+name) {
		return Tool{}, fmt.Errorf("the name %.80q is empty, or could be taken for that of another tool", name)
	}
	t := Tool{Name: Portable(s.Prefix() + name), Description: description, Category: MCP, Server: s, Remote: name}
	var err error
	if t.shown, t.schema, err = foreignSchema(schema); err != nil {
		return Tool{}, fmt.Errorf("the schema of %.80q %w", name, err)
	}
	return t, nil
}

// Unlisted stands for a tool of the server when there is no connection. It takes any arguments.
func (s *Server) Unlisted(name string) Tool {
	t, _ := Tool{Name: name, Category: MCP, Server: s}.WithParameters(nil)
	return t
}
