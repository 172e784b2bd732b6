// Package harness describes the third-party coding agents that can drive a run: how each is started, and how its
// output is read. It does no I/O. Nothing here confines a harness, so a mistake in an adapter can only fail a run.
package harness

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// Server is the name under which a harness knows the run's MCP server.
const Server = "gate"

const (
	// dummyKey satisfies a harness that will not start without a key. The proxy drops it.
	dummyKey = "no-key-needed"
	// longestWait stands for no timeout, as the run's limits end a wait. JavaScript's timers overflow at 25 days.
	longestWait = 24 * 24 * time.Hour
)

// Adapter describes one harness.
type Adapter struct {
	// Program is the harness's command. "Program --version" prints a line that holds its version.
	Program string
	// Tested is the version that the adapter was tested with.
	Tested string
	// API is the one in which the harness asks its model.
	API provider.API
	// ToolPrefix comes before the name of each of the run's tools, as the model sees it.
	ToolPrefix string
	// CallIDKey is the key in an MCP call's _meta that holds the model's ID of that call.
	CallIDKey string
	// Launch says how to start the harness. It reads its prompt on standard input.
	Launch func(Settings) Launch
	// Read interprets one line of the harness's standard output.
	Read func(line json.RawMessage) Event
}

// Settings are what a harness is told of its run.
type Settings struct {
	// ModelURL is the model proxy's address, without /v1. MCPURL is the MCP server's. Neither asks for a credential.
	ModelURL, MCPURL string
	// Model is the model's name without its provider.
	Model string
	// ReasoningEffort, MaxOutputTokens and ContextWindow are left to the harness when they are unset.
	ReasoningEffort                string
	MaxOutputTokens, ContextWindow int64
	// Instructions are added to the harness's own system prompt.
	Instructions string
	// Dir is the harness's working directory, where it is to keep its state.
	Dir string
	// Session, if set, is the session to resume.
	Session string
}

// Launch is how to start a harness.
type Launch struct {
	Command []string
	Env     map[string]string
	// Files are written first, by their paths relative to Settings.Dir.
	Files map[string]string
}

// Event is what one line of output says. Most lines say nothing. It is the harness's own word, and so is never proof of success.
type Event struct {
	// Session identifies the session for a later resume.
	Session string
	// Failure is why the harness cannot do the work, such as that it has no connection to the MCP server.
	Failure string
	// Done says that the harness takes its work for finished.
	Done bool
}

var adapters = map[string]Adapter{
	"claude-code": claudeCode,
	"codex":       codex,
}

// Find returns the adapter of that name.
func Find(name string) (Adapter, bool) {
	adapter, found := adapters[name]
	return adapter, found
}

// Names returns the names of all harnesses, in order.
func Names() []string { return slices.Sorted(maps.Keys(adapters)) }

// quote writes a string so that both JSON and TOML read it back.
func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}
