package loop

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/identity"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// With fallbacks, these retries outlast a short outage, and yet the next model is tried soon.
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

// chatModel is one of the run's models.
type chatModel struct {
	v1alpha1.Model
	// field is the model's path in the spec.
	field  string
	client *model.Client
}

func (l *Loop) newModels() ([]chatModel, error) {
	var all []chatModel
	for i, spec := range l.Session.Spec.Models() {
		m := chatModel{Model: spec, field: "spec.model"}
		if i > 0 {
			m.field = fmt.Sprintf("spec.fallbackModels[%d]", i-1)
		}
		config := model.Config{
			Name: m.Name, API: provider.API(m.API), BaseURL: m.BaseURL, Headers: l.headers(spec),
			APIKey:      func() string { return l.secretValue(spec.APIKeySecretRef) },
			Temperature: m.Temperature, ReasoningEffort: string(m.ReasoningEffort),
			ContextWindow: m.ContextWindow, MaxOutputTokens: m.MaxOutputTokens, ParallelToolCalls: l.Session.Spec.ParallelToolCalls,
			OnRetry: func(err error, _ time.Duration) {
				l.Session.Progress.CountModelError(model.Unavailable)
				l.Session.Progress.SetWaiting(v1alpha1.ReasonModelUnavailable, m.explain(err))
			},
		}
		if len(l.Session.Spec.FallbackModels) > 0 {
			config.Retry.Attempts, config.Retry.MaxDelay = attemptsBeforeFallback, waitBeforeFallback
		}
		var err error
		if config.Signer, err = l.signerFor(spec); err != nil {
			return nil, session.Failure(v1alpha1.ReasonModelError, "%s.identity: %v", m.field, err)
		}
		if m.client, err = model.New(config); err != nil {
			return nil, session.Failure(v1alpha1.ReasonModelError, "%s: %v", m.field, err)
		}
		all = append(all, m)
	}
	return all, nil
}

func (l *Loop) headers(m v1alpha1.Model) (headers []model.Header) {
	for _, h := range m.Headers {
		value := func() string { return cmp.Or(h.Value, l.secretValue(h.SecretKeyRef)) }
		headers = append(headers, model.Header{Name: h.Name, Value: value, Secret: h.SecretKeyRef != nil})
	}
	return headers
}

// secretValue returns "" for a missing key. The model's client reports that when it makes a request.
func (l *Loop) secretValue(ref *v1alpha1.SecretKeyReference) (value string) {
	if ref != nil {
		value, _ = l.Workdir.Network.Secret(*ref)
	}
	return value
}

// retryable reports whether waiting may help. A server can recover, a key can be replaced, and a role can be granted.
func (m chatModel) retryable(failed *model.Error) bool {
	return failed.Kind == model.Unavailable || failed.Kind == model.KeyRefused && (len(m.SecretKeys()) > 0 || m.Identity != nil)
}

// explain describes a model's error for the run's status, with the fix if one is known.
func (m chatModel) explain(err error) string {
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

// signerFor returns what signs a model's requests, or nil if the model has no identity.
func (l *Loop) signerFor(m v1alpha1.Model) (model.Signer, error) {
	if m.Identity == nil {
		return nil, nil
	}
	signer, err := identity.New(identity.Config{
		Model: m, Namespace: l.Session.Run.Namespace, Run: l.Session.Run.Name, Tokens: l.IdentityTokens, Transport: model.NewHTTPClient().Transport,
	})
	if err != nil {
		return nil, err
	}
	return signer, nil
}
