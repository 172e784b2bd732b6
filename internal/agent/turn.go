package agent

import (
	"cmp"
	"context"
	"errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/conversation"
	"gatehouse.dev/gatehouse/internal/journal"
	"gatehouse.dev/gatehouse/internal/model"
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
		if err != nil {
			return err
		}
		err = l.departure.after(ctx, func() error {
			reply, err := m.client.Complete(ctx, model.Request{System: frame.System, Tools: frame.Tools, Messages: l.conversation.Messages()})
			if err != nil {
				return err
			}
			return l.record(turnEntry(s.Turn+1, m.Model, reply))
		})
		failed, isModelError := errors.AsType[*model.Error](err)
		if !isModelError || ctx.Err() != nil {
			return err
		}
		l.progress.countModelError(failed.Kind)

		var lower int64
		if failed.Kind == model.ContextOverflow {
			lower = l.conversation.Lower(frame, failed.Window)
		}
		switch {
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

// prepareRequest waits for a lease, checks that the limits leave room, and makes the conversation fit the model.
func (l loop) prepareRequest(ctx context.Context, m speaker) (conversation.Frame, error) {
	t, err := l.awaitLease(ctx)
	if err == nil {
		err = withinLimits(l.conversation.Usage(), t.limits)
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

func (l loop) frame(t terms, m speaker) (conversation.Frame, error) {
	tools, err := describeTools(t.gate)
	return conversation.Frame{
		System: l.systemPrompt(t.gate), Tools: tools,
		Window: cmp.Or(m.ContextWindow, v1alpha1.DefaultContextWindow), Reply: m.client.ReservedOutput(),
	}, err
}
