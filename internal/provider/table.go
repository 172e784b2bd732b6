package provider

// local suits servers that run a model's own chat template, some of which insist on taking turns.
var local = Dialect{ReplaysReasoning: true, StrictTurns: true}

var refusedByXAI = []string{"minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"}

// Local servers have no BaseURL because their usual one, localhost, would be the run's own pod.
var providers = []Provider{
	{
		Name: "anthropic", Protocol: Messages, BaseURL: "https://api.anthropic.com", NeedsKey: true,
		Dialect: Dialect{ReplaysReasoning: true},
	},
	{
		Name: "azure", Protocol: ChatCompletions, Example: "https://RESOURCE.openai.azure.com/openai/v1",
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: "bedrock", Protocol: Messages, Example: "https://bedrock-mantle.REGION.api.aws",
		Dialect: Dialect{ReplaysReasoning: true},
	},
	{
		Name: "vertex", Protocol: Messages, Example: "https://LOCATION-aiplatform.googleapis.com/v1/projects/PROJECT/locations/LOCATION",
		Dialect: Dialect{ReplaysReasoning: true},
	},
	{
		Name: "deepseek", Protocol: ChatCompletions, BaseURL: "https://api.deepseek.com", NeedsKey: true,
		Dialect: Dialect{ReplaysReasoning: true, NeedsReasoning: true},
	},
	{
		Name: "gemini", Protocol: ChatCompletions, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", NeedsKey: true,
		Dialect: Dialect{NoParallelFlag: true, ReplaysReasoning: true, NeedsSignatures: true, OpenAPISchemas: true},
	},
	{
		Name: "groq", Protocol: ChatCompletions, BaseURL: "https://api.groq.com/openai/v1", NeedsKey: true,
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: "mistral", Protocol: ChatCompletions, BaseURL: "https://api.mistral.ai/v1", NeedsKey: true,
		Dialect: Dialect{NoStreamOptions: true, StrictTurns: true},
	},
	{
		Name: "openai", Protocol: ChatCompletions, BaseURL: "https://api.openai.com/v1", NeedsKey: true,
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: "openrouter", Protocol: ChatCompletions, BaseURL: "https://openrouter.ai/api/v1", NeedsKey: true, ReportsCost: true,
		Dialect: Dialect{
			ReplaysReasoning: true, CacheMarksFor: "anthropic/", SignedDetailsFor: "google/gemini",
			RefusedKeywords: refusedByXAI, RefusedOnlyFor: "x-ai/",
		},
	},
	{
		Name: "together", Protocol: ChatCompletions, BaseURL: "https://api.together.xyz/v1", NeedsKey: true,
		Dialect: Dialect{ReplaysReasoning: true},
	},
	{
		Name: "xai", Protocol: ChatCompletions, BaseURL: "https://api.x.ai/v1", NeedsKey: true,
		Dialect: Dialect{RefusedKeywords: refusedByXAI},
	},

	{Name: "llamacpp", Protocol: ChatCompletions, Example: "http://llamacpp.NAMESPACE:8080/v1", Dialect: local},
	{Name: "lmstudio", Protocol: ChatCompletions, Example: "http://lmstudio.NAMESPACE:1234/v1", Dialect: local},
	{Name: "ollama", Protocol: ChatCompletions, Example: "http://ollama.NAMESPACE:11434/v1", Dialect: Dialect{ReplaysReasoning: true}},
	{Name: "vllm", Protocol: ChatCompletions, Example: "http://vllm.NAMESPACE:8000/v1", Dialect: local},

	{Name: custom, Protocol: ChatCompletions, Example: "http://SERVICE.NAMESPACE:8000/v1", Dialect: Dialect{ReplaysReasoning: true}},
}

// custom is any server of chat completions, at any path.
const custom = "custom"
