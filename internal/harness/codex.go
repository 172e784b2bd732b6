package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

var codex = Adapter{
	Program: "codex", Tested: "0.169.0", API: provider.Responses,
	ToolPrefix: "mcp__" + Server + "__", CallIDKey: "callId",
	Launch: launchCodex, Read: readCodex,
}

// codexCatalog replaces the bundled catalog, whose models call tools from JavaScript, with IDs that the model never gave.
// Codex gives a model that is not listed its general prompt and direct calls. It refuses an empty list.
const codexCatalog = `{"models": [{
	"slug": "gatehouse-placeholder", "display_name": "", "base_instructions": "", "supported_reasoning_levels": [],
	"shell_type": "disabled", "visibility": "none", "supported_in_api": false, "priority": 0, "support_verbosity": false,
	"truncation_policy": {"mode": "tokens", "limit": 10000}, "experimental_supported_tools": []
}]}`

// codexConfig switches off Codex's own tools and traffic. The proxy retries, and the run's policy bounds a result.
const codexConfig = `model_provider = "gate"
approval_policy = "never"
sandbox_mode = "read-only"
model_reasoning_summary = "none"
web_search = "disabled"
check_for_update_on_startup = false
include_environment_context = false
include_permissions_instructions = false
tool_output_token_limit = 1000000
agents.enabled = false
analytics.enabled = false
tools.experimental_request_user_input.enabled = false
skills = {include_instructions = false, bundled.enabled = false}

[features]
apps = false
browser_use = false
computer_use = false
enable_request_compression = false
goals = false
hooks = false
image_generation = false
plugins = false
shell_snapshot = false
shell_tool = false
skill_search = false
sleep_tool = false
tool_suggest = false
unbounded_connection_retries = false
unified_exec = false
view_image = false

[model_providers.gate]
name = "gate"
base_url = %s
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
stream_idle_timeout_ms = %d

[mcp_servers.` + Server + `]
url = %s
required = true
default_tools_approval_mode = "approve"
startup_timeout_sec = 120
tool_timeout_sec = %d
`

func launchCodex(s Settings) Launch {
	config := fmt.Sprintf("model = %s\nmodel_catalog_json = %s\ndeveloper_instructions = %s\n",
		quote(s.Model), quote(path.Join(s.Dir, "codex/catalog.json")), quote(s.Instructions))
	if s.ReasoningEffort != "" {
		config += fmt.Sprintf("model_reasoning_effort = %s\n", quote(s.ReasoningEffort))
	}
	if s.ContextWindow > 0 {
		config += fmt.Sprintf("model_context_window = %d\n", s.ContextWindow)
	}
	config += fmt.Sprintf(codexConfig, quote(s.ModelURL+"/v1"), longestWait.Milliseconds(), quote(s.MCPURL), int64(longestWait.Seconds()))

	command := []string{"codex", "exec", "--strict-config", "--skip-git-repo-check", "--json"}
	if s.Session != "" {
		command = append(command, "resume", "--", s.Session)
	}
	return Launch{
		Command: append(command, "-"),
		Env:     map[string]string{"CODEX_HOME": path.Join(s.Dir, "codex"), "OPENAI_API_KEY": dummyKey, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
		Files:   map[string]string{"codex/config.toml": config, "codex/catalog.json": codexCatalog},
	}
}

func readCodex(line json.RawMessage) Event {
	var e struct {
		Type   string
		Thread string `json:"thread_id"`
		Error  struct{ Message string }
	}
	if json.Unmarshal(line, &e) != nil {
		return Event{}
	}
	switch e.Type {
	case "thread.started":
		return Event{Session: e.Thread}
	case "turn.failed":
		return Event{Failure: cmp.Or(e.Error.Message, "it reported an error, and no cause")}
	default:
		return Event{Done: e.Type == "turn.completed"}
	}
}
