package v1alpha1

// Model says which model to ask, where and how.
type Model struct {
	// name is provider:model, split at the first colon, such as openai:gpt-5.4-mini. The providers are
	// anthropic, azure, bedrock, deepseek, gemini, groq, llamacpp, lmstudio, mistral, ollama, openai,
	// openrouter, together, vertex, vllm, xai, and custom for any other server.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Name string `json:"name"`

	// baseURL is the address of the server, such as http://vllm.models:8000/v1. Defaults to the
	// provider's own; the clouds, custom and the servers that you run yourself have none.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	BaseURL string `json:"baseURL,omitempty"`

	// api is the protocol that the server is asked in. Defaults to responses for azure and for openai at
	// its own address, to messages for anthropic and for Claude in a cloud, and otherwise to chat.
	// With a harness, it is the one that the harness speaks.
	// +optional
	API ModelAPI `json:"api,omitempty"`

	// apiKeySecretRef selects the API key from a Secret in this namespace. Only the pod's agent
	// container receives it; tools never do. The run waits while the Secret or its key is missing.
	// Leave it unset for a server that needs no key.
	// +optional
	APIKeySecretRef *SecretKeyReference `json:"apiKeySecretRef,omitempty"`

	// identity signs in to bedrock, vertex or azure as a ServiceAccount, in place of an API key.
	// +optional
	Identity *ModelIdentity `json:"identity,omitempty"`

	// headers are added to each request, as a gateway may need. Only the pod's agent container
	// receives them. A header that would replace the key, or that HTTP itself sets, is refused.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Headers []ModelHeader `json:"headers,omitzero"`

	// price is what the model's tokens cost. Defaults to the installation's price for this name, or
	// else to the cost that the provider reports.
	// +optional
	Price *Price `json:"price,omitempty"`

	// reasoningEffort is how hard the model thinks before it replies. Not every model has every level.
	// Defaults to the server's.
	// +optional
	ReasoningEffort ReasoningEffort `json:"reasoningEffort,omitempty"`

	// temperature is the sampling temperature, from 0 to 2. Defaults to the server's.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2
	Temperature *float64 `json:"temperature,omitempty"`

	// maxOutputTokens bounds each reply, with its reasoning. Defaults to the server's bound or, as the
	// messages API demands one, to 32000 or a quarter of the window if that is less.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxOutputTokens int64 `json:"maxOutputTokens,omitempty"`

	// contextWindow is how many tokens the model can take, its reply included. The conversation is
	// compacted before it fills. At least 4096. Defaults to what Ollama, llama.cpp, vLLM or LM Studio
	// says, or else to 128000. A server that takes less lowers it.
	// +optional
	// +kubebuilder:validation:Minimum=4096
	ContextWindow int64 `json:"contextWindow,omitempty"`
}

// ModelAPI is a protocol of model servers.
// +kubebuilder:validation:Enum=chat;responses;messages
type ModelAPI string

// The APIs.
const (
	// ModelAPIChat is OpenAI's chat completions.
	ModelAPIChat ModelAPI = "chat"
	// ModelAPIResponses is OpenAI's Responses API.
	ModelAPIResponses ModelAPI = "responses"
	// ModelAPIMessages is Anthropic's Messages API.
	ModelAPIMessages ModelAPI = "messages"
)

// ReasoningEffort is how hard a model thinks.
// +kubebuilder:validation:Enum=none;minimal;low;medium;high;xhigh;max
type ReasoningEffort string

// ReasoningEfforts lists the levels, from the lowest.
func ReasoningEfforts() []ReasoningEffort {
	return []ReasoningEffort{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
}

// ModelHeader is an HTTP header. It has either a value or a secretKeyRef.
type ModelHeader struct {
	// name is the header's name, such as X-Team.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`

	// value is the header's value, on one line. Whoever can read the run can read it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value,omitempty"`

	// secretKeyRef selects the value from a Secret in this namespace. The run waits while the Secret
	// or its key is missing.
	// +optional
	SecretKeyRef *SecretKeyReference `json:"secretKeyRef,omitempty"`
}

// SecretKeys returns the keys of Secrets that requests to the model need.
func (m *Model) SecretKeys() []SecretKeyReference {
	var refs []SecretKeyReference
	if m.APIKeySecretRef != nil {
		refs = append(refs, *m.APIKeySecretRef)
	}
	for _, header := range m.Headers {
		if header.SecretKeyRef != nil {
			refs = append(refs, *header.SecretKeyRef)
		}
	}
	return refs
}

// DefaultContextWindow is the context window of a model that sets none.
const DefaultContextWindow = 128_000

// Models returns the run's model, and then its fallbacks.
func (s *AgentRunSpec) Models() []Model {
	return append([]Model{s.Model}, s.FallbackModels...)
}
