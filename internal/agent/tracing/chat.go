package tracing

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// providerNames maps our provider names to the semantic conventions' names, where the two differ.
var providerNames = map[string]attribute.KeyValue{
	"azure":   semconv.GenAIProviderNameAzureAIOpenAI,
	"bedrock": semconv.GenAIProviderNameAWSBedrock,
	"vertex":  semconv.GenAIProviderNameGCPVertexAI,
	"gemini":  semconv.GenAIProviderNameGCPGemini,
	"mistral": semconv.GenAIProviderNameMistralAI,
	"xai":     semconv.GenAIProviderNameXAI,
}

// Chat calls complete, and traces it as a request to a model. The span cannot be built from the journal, which records
// neither when a request starts nor every failure.
func (t *Tracer) Chat(ctx context.Context, m v1alpha1.Model, request model.Request,
	complete func(context.Context, model.Request) (model.Reply, error),
) (model.Reply, error) {
	if t == nil {
		return complete(ctx, request)
	}
	_, name, _ := strings.Cut(m.Name, ":")
	span := t.startSpan("chat "+name, trace.WithSpanKind(trace.SpanKindClient))
	defer span.End()
	span.SetAttributes(semconv.GenAIOperationNameChat)
	span.SetAttributes(append(modelAttributes(m), serverAttributes(m)...)...)
	if t.content {
		span.SetAttributes(requestContent(request)...)
	}

	reply, err := complete(ctx, request)
	failed, isModelError := errors.AsType[*model.Error](err)
	switch {
	case err == nil:
		span.SetAttributes(semconv.GenAIResponseFinishReasons(finishReason(reply)))
		span.SetAttributes(usageAttributes(reply.Usage.InputTokens, reply.Usage.CachedInputTokens, reply.Usage.OutputTokens)...)
		if t.content {
			span.SetAttributes(replyContent(reply))
		}
	case isModelError && ctx.Err() == nil:
		t.setError(span, string(failed.Kind), failed.Message)
	default:
		t.setError(span, unfinished, err.Error())
	}
	return reply, err
}

func finishReason(reply model.Reply) string {
	switch {
	case reply.Refused:
		return "content_filter"
	case reply.Truncated:
		return "length"
	case len(reply.Calls) > 0:
		return "tool_call"
	}
	return "stop"
}

func modelAttributes(m v1alpha1.Model) []attribute.KeyValue {
	prefix, name, _ := strings.Cut(m.Name, ":")
	providerName, renamed := providerNames[prefix]
	if !renamed {
		providerName = semconv.GenAIProviderNameKey.String(prefix)
	}
	all := []attribute.KeyValue{providerName, semconv.GenAIRequestModel(name)}
	if m.Temperature != nil {
		all = append(all, semconv.GenAIRequestTemperature(*m.Temperature))
	}
	if m.MaxOutputTokens > 0 {
		all = append(all, semconv.GenAIRequestMaxTokens(int(m.MaxOutputTokens)))
	}
	return all
}

func serverAttributes(m v1alpha1.Model) []attribute.KeyValue {
	p, _, _ := provider.Parse(m.Name) // model.New has already validated the name.
	server, err := url.Parse(cmp.Or(m.BaseURL, p.BaseURL))
	if err != nil {
		return nil
	}
	port, _ := strconv.Atoi(server.Port())
	return []attribute.KeyValue{
		semconv.ServerAddress(server.Hostname()), semconv.ServerPort(cmp.Or(port, map[string]int{"http": 80, "https": 443}[server.Scheme])),
	}
}

func usageAttributes(input, cached, output int64) []attribute.KeyValue {
	if input+output == 0 { // The server reported no usage.
		return nil
	}
	return []attribute.KeyValue{
		semconv.GenAIUsageInputTokensKey.Int64(input), semconv.GenAIUsageCacheReadInputTokensKey.Int64(cached), semconv.GenAIUsageOutputTokensKey.Int64(output),
	}
}
