package provider

// The providers that have special cases in code.
const (
	Azure   = "azure"
	Bedrock = "bedrock"
	Vertex  = "vertex"
	// custom is any server, at any path.
	custom = "custom"
)

// Server is a program that people run themselves to serve models.
type Server string

// The servers that the agent asks for a model's context size.
const (
	LlamaCpp Server = "llamacpp"
	LMStudio Server = "lmstudio"
	Ollama   Server = "ollama"
	VLLM     Server = "vllm"
)

var (
	// local suits servers that apply a model's own chat template. Some templates require that user and model alternate.
	local  = Dialect{ReplaysReasoning: true, StrictTurns: true}
	gemini = Dialect{NoParallelFlag: true, ReplaysReasoning: true, NeedsSignatures: true, OpenAPISchemas: true}

	refusedByXAI = []string{"minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"}

	claude = Family{Name: "claude", API: Messages}
)

// Local servers have no BaseURL, because their usual address, localhost, would be the run's own pod.
var providers = []Provider{
	{
		Name: "anthropic", API: Messages, Speaks: []API{Messages}, BaseURL: "https://api.anthropic.com", NeedsKey: true, Imitated: true,
	},
	{
		Name: "deepseek", API: Chat, BaseURL: "https://api.deepseek.com", MessagesPath: "/anthropic", NeedsKey: true,
		Dialect: Dialect{ReplaysReasoning: true, NeedsReasoning: true, Effort: EffortWithSwitch},
	},
	{
		Name: "gemini", API: Chat, Speaks: []API{Chat}, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", NeedsKey: true,
		Dialect: gemini,
	},
	{
		Name: "groq", API: Chat, BaseURL: "https://api.groq.com/openai/v1", NeedsKey: true,
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: "mistral", API: Chat, BaseURL: "https://api.mistral.ai/v1", NeedsKey: true,
		Dialect: Dialect{NoStreamOptions: true, StrictTurns: true},
	},
	{
		Name: "openai", API: Responses, Speaks: []API{Responses, Chat}, BaseURL: "https://api.openai.com/v1", NeedsKey: true, Imitated: true,
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: "openrouter", API: Chat, BaseURL: "https://openrouter.ai/api/v1", NeedsKey: true, ReportsCost: true,
		Dialect: Dialect{
			ReplaysReasoning: true, CacheMarksFor: "anthropic/", SignedDetailsFor: "google/gemini",
			RefusedKeywords: refusedByXAI, RefusedOnlyFor: "x-ai/", Effort: EffortInObject,
		},
	},
	{
		Name: "together", API: Chat, BaseURL: "https://api.together.xyz/v1", NeedsKey: true,
		Dialect: Dialect{ReplaysReasoning: true},
	},
	{
		Name: "xai", API: Chat, BaseURL: "https://api.x.ai/v1", NeedsKey: true,
		Dialect: Dialect{RefusedKeywords: refusedByXAI},
	},

	{
		Name: Azure, API: Responses, Families: []Family{claude},
		Example: "https://RESOURCE.openai.azure.com/openai/v1", MessagesPath: "/anthropic",
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: Bedrock, API: Chat, Families: []Family{claude, {Name: "openai.gpt-oss", API: Chat}, {Name: "openai.", API: Responses}},
		Example: "https://bedrock-mantle.REGION.api.aws/openai/v1", MessagesPath: "/anthropic",
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: Vertex, API: Chat, Speaks: []API{Chat, Messages}, Families: []Family{claude}, KeyHeader: googleHeader,
		Example: "https://LOCATION-aiplatform.googleapis.com/v1/projects/PROJECT/locations/LOCATION",
		Dialect: gemini,
	},

	{
		Name: "llamacpp", API: Chat, Server: LlamaCpp, Example: "http://llamacpp.NAMESPACE:8080/v1",
		Dialect: Dialect{ReplaysReasoning: true, StrictTurns: true, Effort: EffortInTemplate},
	},
	{Name: "lmstudio", API: Chat, Server: LMStudio, Example: "http://lmstudio.NAMESPACE:1234/v1", Dialect: local},
	{Name: "ollama", API: Chat, Server: Ollama, Example: "http://ollama.NAMESPACE:11434/v1", Dialect: Dialect{ReplaysReasoning: true}},
	{Name: "vllm", API: Chat, Server: VLLM, Example: "http://vllm.NAMESPACE:8000/v1", Dialect: local},

	{Name: custom, API: Chat, Imitated: true, Example: "http://SERVICE.NAMESPACE:8000/v1", Dialect: Dialect{ReplaysReasoning: true}},
}
