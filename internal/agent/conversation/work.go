package conversation

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// trackWork records which writes and commands ran, and which did not because nobody answered.
func (c *Conversation) trackWork(call journal.ToolCall, result journal.Entry) {
	switch {
	case call.Name == tool.RunCommand:
		c.trackCommand(call, result)
	case call.Name != tool.WriteFile && call.Name != tool.EditFile:
	case result.Reason == journal.Unanswered:
		c.state.UnansweredWrites = withPathOf(c.state.UnansweredWrites, call)
	case !result.IsError:
		c.state.Written = withPathOf(c.state.Written, call)
	}
}

func (c *Conversation) trackCommand(call journal.ToolCall, result journal.Entry) {
	var args struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal([]byte(call.Arguments), &args) // A call that does not parse is neither asked about nor run.
	switch at := slices.Index(c.state.UnansweredCommands, args.Command); {
	case at < 0 && result.Reason == journal.Unanswered:
		c.state.UnansweredCommands = append(c.state.UnansweredCommands, args.Command)
	case at >= 0 && !result.IsError:
		c.state.UnansweredCommands = slices.Delete(c.state.UnansweredCommands, at, at+1)
	}
}

// withPathOf adds the path of a file tool's call to paths, unless it is there.
func withPathOf(paths []string, call journal.ToolCall) []string {
	var args struct {
		Path string `json:"path"`
	}
	_ = json.Unmarshal([]byte(call.Arguments), &args) // Dispatch has already parsed these arguments.
	name := strings.TrimPrefix(path.Clean(args.Path), workspace.Root+"/")
	if slices.Contains(paths, name) {
		return paths
	}
	return append(paths, name)
}
