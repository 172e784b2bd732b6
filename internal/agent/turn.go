package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// maxGarbled is how many calls in a row the server may fail to parse before the run fails.
const maxGarbled = 3

// takeTurn gets the next reply from one of the models, and journals it.
func (l loop) takeTurn(ctx context.Context) error {
	defer l.stopWaiting()
	round := newRound(l)
	for {
		s := l.conversation.State()
		m := l.models[s.Model]
		frame, err := l.prepareRequest(ctx, m)
		if err == nil {
			err = l.departure.after(ctx, func() error { return l.request(ctx, m, frame, s.Turn+1) })
		}
		failed, isModelError := errors.AsType[*model.Error](err)
		if !isModelError || ctx.Err() != nil {
			return err
		}
		if failed.StaleReasoning && l.conversation.ReasoningTurns() > 0 {
			if err := l.dropReasoning(ctx, m, failed); err != nil {
				return err
			}
			continue
		}
		l.progress.countModelError(failed.Kind)

		switch lower := l.lowerWindow(m, frame, failed); {
		case lower > 0:
			err = l.record(journal.Entry{Type: journal.Overflow, Model: m.Name, Window: lower, Text: failed.Message})
		case failed.Kind != model.GarbledCall:
			err = round.failed(ctx, s.Model, failed)
		case s.GarbledCalls+1 < maxGarbled:
			err = l.correct(journal.CallGarbled, "Your last tool call could not be parsed, and nothing ran. Make it again, with valid JSON arguments.")
		default:
			err = failure(v1alpha1.ReasonModelError, "%s", m.explain(failed))
		}
		if err != nil {
			return err
		}
	}
}

func (l loop) request(ctx context.Context, m speaker, frame conversation.Frame, turn int) error {
	reply, err := m.client.Complete(ctx, model.Request{System: frame.System, Tools: frame.Tools, Messages: l.conversation.Messages(), Window: frame.Window})
	if err != nil {
		return err
	}
	return l.record(turnEntry(turn, m.Model, reply))
}

// dropReasoning goes on without the reasoning that a server has refused. Claude refuses it once anything before
// it has changed: the turns by a compaction, or the tools or the system prompt by an edit of the policy.
func (l loop) dropReasoning(ctx context.Context, m speaker, refusal *model.Error) error {
	turns := l.conversation.ReasoningTurns()
	if err := l.record(journal.Entry{Type: journal.DropReasoning, Model: m.Name, Text: refusal.Message}); err != nil {
		return err
	}
	err := l.warn(ctx, v1alpha1.ReasonReasoningDropped,
		"%s goes on without its reasoning of %d earlier turns, which its server refuses. It keeps that of later turns. The server said: %s", m.Name, turns, refusal.Message)
	if err != nil {
		slog.Warn("Could not report the dropped reasoning", "error", err)
	}
	return nil
}

// lowerWindow returns a window under which a request that was too long would be shorter, or else 0.
func (l loop) lowerWindow(m speaker, frame conversation.Frame, failed *model.Error) int64 {
	if failed.Kind != model.ContextOverflow {
		return 0
	}
	if stated := failed.Window; stated > 0 && m.client.ReservedOutput(stated) < frame.Reply {
		return stated // the default output limit shrinks with the window
	}
	return l.conversation.Lower(frame, failed.Window)
}

// prepareRequest waits for a lease, checks that the limits leave room, and makes the conversation fit the model.
func (l loop) prepareRequest(ctx context.Context, m speaker) (conversation.Frame, error) {
	t, err := l.awaitLease(ctx)
	if err == nil {
		err = withinLimits(l.conversation.Usage(), t.limits, m.Model)
	}
	if err == nil {
		err = l.departure.after(ctx, func() error { return l.learnWindow(ctx, m) })
	}
	if err != nil {
		return conversation.Frame{}, err
	}
	frame, err := l.frame(t, m)
	if err != nil {
		return frame, err
	}
	if compaction, due := l.conversation.Compaction(frame); due {
		err = l.record(compaction)
	}
	return frame, err
}

func (l loop) learnWindow(ctx context.Context, m speaker) error {
	source, err := m.client.LearnWindow(ctx)
	if source == "" {
		return err
	}
	return l.record(journal.Entry{Type: journal.Window, Model: m.Name, Window: m.client.Window(), Text: source})
}

func (l loop) frame(t terms, m speaker) (conversation.Frame, error) {
	tools, err := describeTools(t.gate)
	window := l.conversation.Window(cmp.Or(m.client.Window(), v1alpha1.DefaultContextWindow))
	return conversation.Frame{System: l.systemPrompt(t.gate), Tools: tools, Window: window, Reply: m.client.ReservedOutput(window)}, err
}
