package model

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// chatProtocol speaks OpenAI chat completions.
type chatProtocol struct {
	target
	// Some models refuse these two fields, which a run can do without.
	noParallelFlag, noStreamOptions atomic.Bool
}

func (p *chatProtocol) send(ctx context.Context, via *exchange, req Request) (*http.Response, error) {
	// Not NewClient, which would take a key, an organisation and headers from the environment.
	sdk := openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(p.endpoint), option.WithHTTPClient(via), option.WithMaxRetries(0),
	}}
	if via.key != "" {
		sdk.Options = append(sdk.Options, option.WithAPIKey(via.key))
	}
	for {
		var resp *http.Response
		params := p.params(req)
		err := sdk.Post(ctx, "chat/completions", params, &resp, option.WithJSONSet("stream", true))
		switch {
		case params.ParallelToolCalls.Valid() && refuses(err, "parallel_tool_calls"):
			p.noParallelFlag.Store(true)
		case params.StreamOptions.IncludeUsage.Valid() && refuses(err, "stream_options"):
			p.noStreamOptions.Store(true)
		default:
			return resp, err
		}
	}
}

func refuses(err error, field string) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == BadRequest && strings.Contains(failure.Message, field)
}

func (p *chatProtocol) params(req Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: p.model}
	if !p.noStreamOptions.Load() {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	if p.Temperature != nil {
		params.Temperature = openai.Float(*p.Temperature)
	}
	if p.MaxOutputTokens > 0 && p.provider.MaxCompletionTokens {
		params.MaxCompletionTokens = openai.Int(p.MaxOutputTokens)
	} else if p.MaxOutputTokens > 0 {
		params.MaxTokens = openai.Int(p.MaxOutputTokens)
	}
	if len(req.Tools) > 0 && !p.noParallelFlag.Load() {
		params.ParallelToolCalls = openai.Bool(p.ParallelToolCalls)
	}
	for _, tool := range req.Tools {
		function := openai.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		// The SDK's own field is a map, which would reorder the schema and round its numbers.
		function.SetExtraFields(map[string]any{"parameters": tool.Parameters})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	if strings.TrimSpace(req.System) != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(req.System))
	}
	for _, m := range req.Messages {
		switch m.Role {
		case User:
			params.Messages = append(params.Messages, openai.UserMessage(m.Text))
		case ToolResult:
			params.Messages = append(params.Messages, openai.ToolMessage(m.Text, m.CallID))
		case Assistant:
			params.Messages = append(params.Messages, p.assistantMessage(m))
		}
	}
	return params
}

func (p *chatProtocol) assistantMessage(m Message) openai.ChatCompletionMessageParamUnion {
	var message openai.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		message.Content.OfString = openai.String(m.Text)
	}
	message.SetExtraFields(p.recall(m.Reasoning).Fields)
	for _, call := range m.Calls {
		function := openai.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
		}
		function.SetExtraFields(p.recall(call.Extra).Fields)
		message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &function})
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &message}
}
