package agent

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/resource/provider"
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
			Name: m.Name, API: provider.API(m.API), BaseURL: m.BaseURL, Headers: a.headers(spec),
			APIKey:      func() string { return a.secretValue(spec.APIKeySecretRef) },
			Temperature: m.Temperature, ReasoningEffort: string(m.ReasoningEffort),
			ContextWindow: m.ContextWindow, MaxOutputTokens: m.MaxOutputTokens, ParallelToolCalls: a.spec.ParallelToolCalls,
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

func (a *agent) headers(m v1alpha1.Model) (headers []model.Header) {
	for _, h := range m.Headers {
		value := func() string { return cmp.Or(h.Value, a.secretValue(h.SecretKeyRef)) }
		headers = append(headers, model.Header{Name: h.Name, Value: value, Secret: h.SecretKeyRef != nil})
	}
	return headers
}

// secretValue is empty for a key that is missing. The request then says what that means.
func (a *agent) secretValue(ref *v1alpha1.SecretKeyReference) (value string) {
	if ref != nil {
		value, _ = a.Network.Secret(*ref)
	}
	return value
}

// mendable says whether waiting may help: a server can come back, a key can be replaced, and a role granted.
func (m speaker) mendable(failed *model.Error) bool {
	return failed.Kind == model.Unavailable || failed.Kind == model.KeyRefused && (len(m.SecretKeys()) > 0 || m.Identity != nil)
}

// explain words a model's error for the run's status, with the fix where there is one.
func (m speaker) explain(err error) string {
	failed, ok := errors.AsType[*model.Error](err)
	switch {
	case ok && failed.Kind == model.ContextOverflow:
		return fmt.Sprintf("The request is too long for %s, and compaction can free no more; create a new run with a shorter prompt, fewer tools, "+
			"a lower %s.maxOutputTokens, or a model with a larger window. It said: %v", m.Name, m.field, err)
	case !ok || failed.Kind != model.KeyRefused:
		return fmt.Sprintf("The request to %s failed: %v", m.Name, err)
	case m.Identity != nil:
		return fmt.Sprintf("The ServiceAccount %q may not use %s; check %s.identity and its rights in the cloud. The cause: %s",
			m.Identity.ServiceAccountName, m.Name, m.field, failed.Message)
	case len(m.SecretKeys()) == 0:
		return fmt.Sprintf("The server of %s wants an API key; create a new run with %s.apiKeySecretRef. It said: %s", m.Name, m.field, failed.Message)
	default:
		var keys []string
		for _, ref := range m.SecretKeys() {
			keys = append(keys, fmt.Sprintf("the key %q of the Secret %q", ref.Key, ref.Name))
		}
		return fmt.Sprintf("The server of %s refused the API key; correct %s. It said: %s", m.Name, strings.Join(keys, ", or "), failed.Message)
	}
}
