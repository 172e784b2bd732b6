package agent

import (
	"errors"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/model"
)

// These are enough to ride out a blip, and little enough that a fallback is soon of use.
const (
	attemptsBeforeFallback = 3
	waitBeforeFallback     = 10 * time.Second
)

var modelFailures = map[model.Kind]string{
	model.QuotaSpent:      v1alpha1.ReasonModelQuotaSpent,
	model.ContextOverflow: v1alpha1.ReasonContextOverflow,
	model.BadRequest:      v1alpha1.ReasonModelError,
	model.KeyRefused:      v1alpha1.ReasonAPIKeyRefused,
	model.Unavailable:     v1alpha1.ReasonModelUnavailable,
}

// speaker is one of the run's models.
type speaker struct {
	v1alpha1.Model
	// field is where the spec has it.
	field  string
	client tracedClient
}

func (a *agent) newSpeakers() ([]speaker, error) {
	var all []speaker
	for i, spec := range a.spec.Models() {
		m := speaker{Model: spec, field: "spec.model"}
		if i > 0 {
			m.field = fmt.Sprintf("spec.fallbackModels[%d]", i-1)
		}
		config := model.Config{
			Name: m.Name, BaseURL: m.BaseURL, APIKey: func() string { return a.apiKey(spec) },
			Temperature: m.Temperature, MaxOutputTokens: m.MaxOutputTokens, ParallelToolCalls: a.spec.ParallelToolCalls,
			OnRetry: func(err error, _ time.Duration) {
				a.progress.countModelError(model.Unavailable)
				a.waitFor(v1alpha1.ReasonModelUnavailable, m.explain(err))
			},
		}
		if len(a.spec.FallbackModels) > 0 {
			config.Patience.Attempts, config.Patience.LongestWait = attemptsBeforeFallback, waitBeforeFallback
		}
		var err error
		if config.Signer, err = a.signerFor(spec); err != nil {
			return nil, failure(v1alpha1.ReasonModelError, "%s.identity: %v", m.field, err)
		}
		client, err := model.New(config)
		if err != nil {
			return nil, failure(v1alpha1.ReasonModelError, "%s: %v", m.field, err)
		}
		m.client = tracedClient{Client: client, spec: spec, tracer: a.Tracer}
		all = append(all, m)
	}
	return all, nil
}

func (a *agent) apiKey(m v1alpha1.Model) (key string) {
	if ref := m.APIKeySecretRef; ref != nil {
		key, _ = a.Network.Secret(*ref) // the server says what it makes of a missing key
	}
	return key
}

// mendable says whether waiting may help: a server can come back, and a key can be replaced.
func (m speaker) mendable(failed *model.Error) bool {
	return failed.Kind == model.Unavailable || failed.Kind == model.KeyRefused && m.APIKeySecretRef != nil
}

// explain words a model's error for the run's status, with the fix where there is one.
func (m speaker) explain(err error) string {
	failed, ok := errors.AsType[*model.Error](err)
	switch ref := m.APIKeySecretRef; {
	case ok && failed.Kind == model.ContextOverflow:
		return fmt.Sprintf("The request is too long for %s, and compaction can free no more; shorten the prompt, offer fewer tools, "+
			"lower %s.maxOutputTokens, or use a model with a larger window. It said: %v", m.Name, m.field, err)
	case !ok || failed.Kind != model.KeyRefused:
		return fmt.Sprintf("The request to %s failed: %v", m.Name, err)
	case ref == nil:
		return fmt.Sprintf("The server of %s wants an API key; set %s.apiKeySecretRef. It said: %s", m.Name, m.field, failed.Message)
	default:
		return fmt.Sprintf("The server of %s refused the API key; correct the key %q of the Secret %q. It said: %s",
			m.Name, ref.Key, ref.Name, failed.Message)
	}
}
