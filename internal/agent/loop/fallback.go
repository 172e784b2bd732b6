package loop

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// modelRetry is the pause before models that could not be used are tried again.
	modelRetryDelay = 20 * time.Second
	keyPollInterval = 500 * time.Millisecond
	// maxCauses bounds the bytes of all the models' errors together in a message.
	maxCauses = 3600
)

// round tries each model once for a turn. A round is not journalled, as repeating failed requests in a new pod costs nothing.
type round struct {
	*Loop
	// failures has, for each model, why it failed, or nil.
	failures []*model.Error
	// keys are the API keys at the start of the round.
	keys []string
	// warned says that an earlier round has already recorded Events about the fallbacks.
	warned bool
}

func newRound(l *Loop) *round {
	return &round{Loop: l, failures: make([]*model.Error, len(l.models)), keys: l.apiKeys()}
}

// handleFailure switches to the next model. After the last model, it waits and starts a new round, or fails the run.
func (r *round) handleFailure(ctx context.Context, index int, cause *model.Error) error {
	r.failures[index] = cause
	if next := (index + 1) % len(r.models); r.failures[next] == nil {
		return r.switchTo(ctx, next, modelFailures[cause.Kind], r.models[index].explain(cause))
	}

	reason, retryable := modelFailures[r.failures[0].Kind], false
	var causes []string
	for i, m := range r.models {
		causes = append(causes, text.Cut(m.explain(r.failures[i]), maxCauses/len(r.models)))
		if !retryable && m.retryable(r.failures[i]) {
			reason, retryable = modelFailures[r.failures[i].Kind], true
		}
	}
	message := strings.Join(causes, " | ")
	if !retryable {
		return session.Failure(reason, "%s", message)
	}
	if timedOut := r.Session.Progress.SetWaiting(reason, message); timedOut {
		return session.Failure(reason, "%s", message)
	}
	if err := r.awaitNewKey(ctx); err != nil {
		return err
	}
	clear(r.failures)
	r.keys, r.warned = r.apiKeys(), true
	if index == 0 {
		return nil
	}
	return r.switchTo(ctx, 0, modelFailures[cause.Kind], r.models[index].explain(cause))
}

func (r *round) switchTo(ctx context.Context, index int, reason, why string) error {
	name := r.models[index].Name
	if err := r.Session.Record(journal.Entry{Type: journal.Fallback, Model: name, ModelIndex: index, Reason: reason, Text: why}); err != nil {
		return err
	}
	if !r.warned {
		if err := r.Session.Progress.Warn(ctx, v1alpha1.ReasonModelFallback, "Going on with %s. %s", name, why); err != nil {
			slog.Warn("Could not report the change of model", "error", err)
		}
	}
	return nil
}

// awaitNewKey returns when a key has changed, or it is time to try again anyway.
func (r *round) awaitNewKey(ctx context.Context) error {
	deadline := time.Now().Add(min(modelRetryDelay, r.Session.OutageTimeout))
	for slices.Equal(r.apiKeys(), r.keys) && time.Now().Before(deadline) {
		if err := session.Sleep(ctx, keyPollInterval); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loop) apiKeys() (keys []string) {
	for _, m := range l.models {
		for _, ref := range m.SecretKeys() {
			keys = append(keys, l.secretValue(&ref))
		}
	}
	return keys
}
