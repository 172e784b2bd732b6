package modelproxy

import (
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
)

// responsesAPI is OpenAI's API.
type responsesAPI struct{}

func (responsesAPI) path() string { return "/v1/responses" }

func (responsesAPI) fields() fields {
	function := fields{"name": scalar, "description": scalar, "parameters": verbatim, "strict": scalar}
	tools := listOf(byType("", map[string]fields{
		"function":  function,
		"namespace": {"name": scalar, "description": scalar, "tools": listOf(byType("", map[string]fields{"function": function}))},
	}))
	plain := fields{"text": scalar}
	content := scalarOr(listOf(byType("", map[string]fields{
		"input_text": plain, "output_text": plain, "summary_text": plain, "reasoning_text": plain, "text": plain,
		"refusal":     {"refusal": scalar},
		"input_image": {"image_url": dataURL, "detail": scalar, "file_id": forbidden},
		"input_file":  {"file_data": dataURL, "filename": scalar, "file_id": forbidden, "file_url": forbidden},
	})))
	// Items lose their id, by which the provider would look up what the account has stored.
	items := byType("message", map[string]fields{
		"message":              {"role": scalar, "content": content, "phase": scalar},
		"reasoning":            {"summary": content, "content": content, "encrypted_content": scalar},
		"function_call":        {"call_id": scalar, "namespace": scalar, "name": scalar, "arguments": scalar},
		"function_call_output": {"call_id": scalar, "output": content},
		"additional_tools":     {"role": scalar, "tools": tools},
	})

	return fields{
		"model": scalar, "stream": scalar, "max_output_tokens": scalar, "temperature": scalar, "top_p": scalar,
		"instructions": scalar, "parallel_tool_calls": scalar, "prompt_cache_key": scalar, "truncation": scalar,
		"store": onlyFalse, "background": onlyFalse,
		"input": scalarOr(listOf(items)), "tools": tools,
		"tool_choice": scalarOr(byType("", map[string]fields{"function": {"name": scalar}})),
		"include":     listOf(oneOf("reasoning.encrypted_content")),
		"reasoning":   objectOf(fields{"effort": scalar, "summary": scalar, "context": scalar}),
		"text": objectOf(fields{"verbosity": scalar, "format": byType("", map[string]fields{
			"text": {}, "json_object": {}, "json_schema": {"name": scalar, "description": scalar, "strict": scalar, "schema": verbatim},
		})}),
		"metadata": nil, "client_metadata": nil, "user": nil, "safety_identifier": nil, "stream_options": nil,
		"service_tier": nil, "prompt_cache_retention": nil,
	}
}

func (responsesAPI) adjust(req *request, settings v1alpha1.Model, _ http.Header) {
	req.applySettings(settings, "max_output_tokens")
	req.fields["store"] = json.RawMessage("false") // The provider's default is true.
}

func (responsesAPI) describe(req *request) Request {
	input := req.get("input")
	seen := Request{Tools: toolNames("", req.get("tools"))}
	if input.Type == gjson.String {
		seen.Texts = []string{input.Str}
		return seen
	}
	seen.Texts = userTexts(input)
	for _, item := range input.ForEach {
		seen.Tools = append(seen.Tools, toolNames("", item.Get("tools"))...)
	}
	return seen
}

func toolNames(namespace string, tools gjson.Result) (names []string) {
	for _, tool := range tools.ForEach {
		name := tool.Get("name").Str
		if tool.Get("type").Str == "namespace" {
			names = append(names, toolNames(name, tool.Get("tools"))...)
		} else {
			names = append(names, model.QualifiedName(namespace, name))
		}
	}
	return names
}
