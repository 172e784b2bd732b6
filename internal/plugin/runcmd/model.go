package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	defaultSecretKey = "apiKey"
	// These repeat the API's limits, so that the error can name the flag.
	minContextWindow = 4096
	maxFallbacks     = 8
)

// modelFlags are the flags that describe a run's models.
type modelFlags struct {
	first     modelChoice
	fallbacks []string
}

// modelChoice holds the unparsed options of one model. An empty option was not given.
type modelChoice struct {
	name, baseURL, api, secret, effort, window, maxOutput, temperature string
}

func (f *modelFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.first.name, "model", "", "provider:model, such as "+provider.ExampleOpenAI+" (required without -f or --template)")
	f.first.addOptions(flags)
	flags.StringArrayVar(&f.fallbacks, "fallback-model", nil,
		"a model that takes over, as `MODEL[,FLAG=VALUE]`, such as ollama:qwen3,base-url=http://ollama.models:11434; may be repeated")
}

func (c *modelChoice) addOptions(flags *pflag.FlagSet) {
	flags.StringVar(&c.baseURL, "base-url", "", "the model's server, as the run's pod reaches it")
	flags.StringVar(&c.api, "api", "", "chat, responses or messages (default: the provider's best)")
	flags.StringVar(&c.effort, "reasoning-effort", "", fmt.Sprintf("how hard the model thinks: a `LEVEL` of %v (default: the server's)", v1alpha1.ReasoningEfforts()))
	flags.StringVar(&c.secret, "api-key-secret", "", "the Secret with the API key, as `NAME[:KEY]`; KEY defaults to "+defaultSecretKey)
	flags.StringVar(&c.window, "context-window", "", fmt.Sprintf("how many `TOKENS` the model can take (default: the server's, or %d)", v1alpha1.DefaultContextWindow))
	flags.StringVar(&c.maxOutput, "max-output-tokens", "", "the most `TOKENS` in one reply (default: the server's)")
	flags.StringVar(&c.temperature, "temperature", "", "a `NUMBER` from 0 to 2 (default: the server's)")
}

func (f *modelFlags) set(spec *v1alpha1.AgentRunSpec) (err error) {
	switch {
	case f.first.name != "":
		if spec.Model, err = f.first.model(); err != nil {
			return err
		}
	case spec.Model.Name == "" && spec.ContinueFrom == nil:
		return errors.New("name the model with --model, as in --model " + provider.ExampleOpenAI +
			", or start from a template with --template; kubectl gatehouse templates lists them")
	case f.first != modelChoice{}:
		return errors.New("a model's options go with --model, which replaces the manifest's whole model; add --model, or edit the manifest")
	}
	if len(f.fallbacks) > 0 {
		spec.FallbackModels = nil
	}
	if len(f.fallbacks) > maxFallbacks {
		return fmt.Errorf("--fallback-model is given %d times; keep at most %d", len(f.fallbacks), maxFallbacks)
	}
	for i, typed := range f.fallbacks {
		fallback, err := parseFallback(typed)
		if err != nil {
			return fmt.Errorf("--fallback-model number %d: %w", i+1, err)
		}
		spec.FallbackModels = append(spec.FallbackModels, fallback)
	}
	return nil
}

func parseFallback(typed string) (v1alpha1.Model, error) {
	parts := strings.Split(typed, ",")
	choice, options := modelChoice{name: parts[0]}, &pflag.FlagSet{}
	choice.addOptions(options)
	for _, part := range parts[1:] {
		name, value, _ := strings.Cut(part, "=")
		if err := options.Set(name, value); err != nil || value == "" {
			var names []string
			options.VisitAll(func(option *pflag.Flag) { names = append(names, option.Name) })
			// The error does not quote the option, which may be an API key.
			return v1alpha1.Model{}, fmt.Errorf("write each option after the model as FLAG=VALUE; %s", text.Suggest(name, names))
		}
	}
	return choice.model()
}

func (c *modelChoice) model() (v1alpha1.Model, error) {
	model := v1alpha1.Model{Name: c.name, BaseURL: c.baseURL, API: v1alpha1.ModelAPI(c.api), ReasoningEffort: v1alpha1.ReasoningEffort(c.effort)}
	p, name, err := provider.Parse(c.name)
	if err != nil {
		return model, fmt.Errorf("--model: %w", err)
	}
	if p, err = p.For(name, provider.API(c.api), c.baseURL); err != nil {
		return model, fmt.Errorf("--api: %w", err)
	}
	if levels := v1alpha1.ReasoningEfforts(); c.effort != "" && !slices.Contains(levels, model.ReasoningEffort) {
		return model, fmt.Errorf("--reasoning-effort is %q; use one of %v", c.effort, levels)
	}
	if _, err := p.Endpoint(c.baseURL); err != nil {
		return model, fmt.Errorf("--base-url: %w", err)
	}
	if c.secret == "" && p.NeedsKey && c.baseURL == "" {
		return model, fmt.Errorf("%s needs an API key; name the Secret that holds it with --api-key-secret NAME[:KEY]", p.Name)
	}
	var secretErr, windowErr, outputErr, temperatureErr error
	model.APIKeySecretRef, secretErr = parseSecret(c.secret)
	model.ContextWindow, windowErr = parseTokens("--context-window", c.window, minContextWindow)
	model.MaxOutputTokens, outputErr = parseTokens("--max-output-tokens", c.maxOutput, 1)
	model.Temperature, temperatureErr = parseTemperature(c.temperature)
	return model, errors.Join(secretErr, windowErr, outputErr, temperatureErr)
}

func parseSecret(typed string) (*v1alpha1.SecretKeyReference, error) {
	if typed == "" {
		return nil, nil
	}
	name, key, _ := strings.Cut(typed, ":")
	key = cmp.Or(key, defaultSecretKey)
	if len(validation.IsDNS1123Subdomain(name))+len(validation.IsConfigMapKey(key)) > 0 {
		// The error does not quote the value, which may be the API key itself.
		return nil, errors.New("--api-key-secret takes NAME[:KEY] of a Secret in the run's namespace, and not the API key itself")
	}
	return &v1alpha1.SecretKeyReference{Name: name, Key: key}, nil
}

func parseTokens(flag, typed string, least int64) (int64, error) {
	if typed == "" {
		return 0, nil
	}
	tokens, err := strconv.ParseInt(typed, 10, 64)
	if err != nil || tokens < least {
		return 0, fmt.Errorf("%s is %q; give a whole number of tokens, at least %d", flag, typed, least)
	}
	return tokens, nil
}

func parseTemperature(typed string) (*float64, error) {
	if typed == "" {
		return nil, nil
	}
	if temperature, err := strconv.ParseFloat(typed, 64); err == nil && temperature >= 0 && temperature <= 2 {
		return &temperature, nil
	}
	return nil, fmt.Errorf("--temperature is %q; give a number from 0 to 2", typed)
}
