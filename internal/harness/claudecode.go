package harness

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

var claudeCode = Adapter{
	Program: "claude", Tested: "2.1.328", API: provider.Messages,
	ToolPrefix: "mcp__" + Server + "__", CallIDKey: "claudecode/toolUseId",
	Launch: launchClaudeCode, Read: readClaudeCode,
}

func launchClaudeCode(s Settings) Launch {
	timeout := strconv.FormatInt(longestWait.Milliseconds(), 10)
	launch := Launch{
		Command: []string{
			"claude", "--print", "--output-format=stream-json", "--verbose", "--model=" + s.Model,
			"--tools=", "--setting-sources=", "--disable-slash-commands", "--permission-mode=dontAsk", "--allowedTools=mcp__" + Server,
			"--strict-mcp-config", `--mcp-config={"mcpServers":{"` + Server + `":{"type":"http","url":` + quote(s.MCPURL) + `,"timeout":` + timeout + `}}}`,
			"--append-system-prompt-file=" + path.Join(s.Dir, "instructions.md"),
		},
		Files: map[string]string{"instructions.md": s.Instructions},
		Env: map[string]string{
			"CLAUDE_CONFIG_DIR": path.Join(s.Dir, "claude"), "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1",
			"ANTHROPIC_BASE_URL": s.ModelURL, "ANTHROPIC_API_KEY": dummyKey,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", "ENABLE_TOOL_SEARCH": "false",
			// Otherwise @PATH in a prompt is replaced with a file of the harness's container.
			"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
			// The proxy retries, and sends nothing until it has the whole reply.
			"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
			"API_TIMEOUT_MS": timeout, "API_FORCE_IDLE_TIMEOUT": "0", "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
			"CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS": timeout, "CLAUDE_STREAM_IDLE_TIMEOUT_MS": timeout, "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": timeout,
			// The run's policy already bounds a result.
			"MAX_MCP_OUTPUT_TOKENS": "1000000",
		},
	}
	switch s.ReasoningEffort {
	case "":
	case "none":
		launch.Env["MAX_THINKING_TOKENS"] = "0"
	case "minimal":
		launch.Command = append(launch.Command, "--effort=low") // its lowest level
	default:
		launch.Command = append(launch.Command, "--effort="+s.ReasoningEffort)
	}
	if s.MaxOutputTokens > 0 {
		launch.Env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = strconv.FormatInt(s.MaxOutputTokens, 10)
	}
	if s.ContextWindow > 0 {
		launch.Env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = strconv.FormatInt(s.ContextWindow, 10)
	}
	if s.Session != "" {
		launch.Command = append(launch.Command, "--resume="+s.Session)
	}
	return launch
}

func readClaudeCode(line json.RawMessage) Event {
	type server struct{ Name, Status string }
	var e struct {
		Type, Subtype, Result string
		Errors                []string
		Session               string   `json:"session_id"`
		Servers               []server `json:"mcp_servers"`
		IsError               bool     `json:"is_error"`
	}
	if json.Unmarshal(line, &e) != nil {
		return Event{}
	}
	switch {
	case e.Type == "system" && e.Subtype == "init":
		// Without its tools it goes on, and reports success.
		if !slices.Contains(e.Servers, server{Server, "connected"}) {
			return Event{Failure: "it did not connect to the run's tools"}
		}
		return Event{Session: e.Session}
	case e.Type == "result" && e.IsError: // the subtype is "success" even then
		return Event{Failure: cmp.Or(append(e.Errors, e.Result, "it reported an error, and no cause")...)}
	default:
		return Event{Done: e.Type == "result"}
	}
}
