package provider

// These are the hosted models that messages, samples and the manual name. After a change here, a test in hack/manual lists
// the places that still name the old model.
const (
	ExampleOpenAI    = "openai:gpt-5.4-mini"
	ExampleAnthropic = "anthropic:claude-sonnet-5-5"
)
