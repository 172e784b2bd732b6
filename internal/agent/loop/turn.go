package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// maxGarbled is how many calls in a row the server may fail to parse before the run fails.
const maxGarbled = 3

// takeTurn gets the next reply from one of the models, and journals it.
func (l *Loop) takeTurn(ctx context.Context) error {
	defer l.Session.Progress.StopWaiting()
	round := newRound(l)
	for {
		s := l.conversation.State()
		m := l.models[s.Model]
		frame, err := l.prepareRequest(ctx, m)
		if err == nil {
			err = l.Session.Shutdown.UnlessRequested(ctx, session.ModelRequest, func() error { return l.request(ctx, m, frame, s.Turn+1) })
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
		l.Session.Progress.CountModelError(failed.Kind)

		lower := l.lowerWindow(m, frame, failed)
		switch {
		case lower > 0:
			err = l.Session.Record(journal.Entry{Type: journal.Overflow, Model: m.Name, Window: lower, Text: failed.Message})
		case failed.Kind != model.GarbledCall:
			err = round.handleFailure(ctx, s.Model, failed)
		case s.GarbledCalls+1 < maxGarbled:
			err = l.notify(journal.CallGarbled, "Your last tool call could not be parsed, and nothing ran. Make it again, with valid JSON arguments.")
		default:
			err = session.Failure(v1alpha1.ReasonModelError, "%s", m.explain(failed))
		}
		if err != nil {
			return err
		}
	}
}

func (l *Loop) request(ctx context.Context, m chatModel, frame conversation.Frame, turn int) error {
	request := model.Request{System: frame.System, Tools: frame.Tools, Messages: l.conversation.Messages(), Window: frame.Window}
	reply, err := l.Tracer.Chat(ctx, m.Model, request, m.client.Complete)
	if err != nil {
		return err
	}
	return l.Session.Record(turnEntry(turn, m.Model, reply))
}

// dropReasoning removes the reasoning that a server has refused. Claude refuses reasoning once anything before it
// has changed, as a compaction changes the turns, and an edit of the policy changes the tools or the system prompt.
func (l *Loop) dropReasoning(ctx context.Context, m chatModel, refusal *model.Error) error {
	turns := l.conversation.ReasoningTurns()
	if err := l.Session.Record(journal.Entry{Type: journal.DropReasoning, Model: m.Name, Text: refusal.Message}); err != nil {
		return err
	}
	err := l.Session.Progress.Warn(ctx, v1alpha1.ReasonReasoningDropped,
		"%s goes on without its reasoning of %d earlier turns, which its server refuses. It keeps that of later turns. The server said: %s", m.Name, turns, refusal.Message)
	if err != nil {
		slog.Warn("Could not report the dropped reasoning", "error", err)
	}
	return nil
}

// lowerWindow returns a context window that shortens a request which was too long. It returns 0 if none does.
func (l *Loop) lowerWindow(m chatModel, frame conversation.Frame, failed *model.Error) int64 {
	if failed.Kind != model.ContextOverflow {
		return 0
	}
	if stated := failed.Window; stated > 0 && m.client.ReservedOutput(stated) < frame.Reply {
		return stated // A smaller window also reserves fewer tokens for the reply.
	}
	return l.conversation.Lower(frame, failed.Window)
}

// prepareRequest waits for a policy, checks that the limits leave room, and makes the conversation fit the model.
func (l *Loop) prepareRequest(ctx context.Context, m chatModel) (conversation.Frame, error) {
	toolset, err := l.Dispatcher.Tools(ctx)
	if err != nil {
		return conversation.Frame{}, err
	}
	if err := l.checkLimits(m); err != nil {
		return conversation.Frame{}, err
	}
	if err := l.Session.Shutdown.UnlessRequested(ctx, session.ModelRequest, func() error { return l.probeWindow(ctx, m) }); err != nil {
		return conversation.Frame{}, err
	}
	frame, err := l.frame(toolset.Gate, m)
	if err != nil {
		return frame, err
	}
	if compaction, due := l.conversation.Compaction(frame); due {
		err = l.Session.Record(compaction)
	}
	return frame, err
}

func (l *Loop) checkLimits(next chatModel) error {
	return l.Session.Usage.Check(l.Session.Lease.Current().Limits, next.Model)
}

func (l *Loop) probeWindow(ctx context.Context, m chatModel) error {
	source, err := m.client.ProbeWindow(ctx)
	if source == "" {
		return err
	}
	return l.Session.Record(journal.Entry{Type: journal.Window, Model: m.Name, Window: m.client.Window(), Text: source})
}

func (l *Loop) frame(gate *policy.Gate, m chatModel) (conversation.Frame, error) {
	tools, err := describeTools(gate)
	window := l.conversation.Window(cmp.Or(m.client.Window(), v1alpha1.DefaultContextWindow))
	return conversation.Frame{System: l.systemPrompt(gate), Tools: tools, Window: window, Reply: m.client.ReservedOutput(window)}, err
}

func turnEntry(number int, m v1alpha1.Model, reply model.Reply) journal.Entry {
	turn := journal.Entry{
		Type: journal.Turn, Turn: number, Model: m.Name, Text: reply.Text, Reasoning: reply.Reasoning,
		Truncated: reply.Truncated, Refused: reply.Refused, Usage: journal.Usage(reply.Usage), Cost: costOf(reply, m.Price),
	}
	for i, call := range reply.Calls {
		call.ID = fmt.Sprintf("%d.%d", number, i+1) // Providers repeat or omit their own ids.
		turn.Calls = append(turn.Calls, journal.ToolCall(call))
	}
	return turn
}

// costOf returns what a reply cost, or "" if that is unknown.
func costOf(reply model.Reply, price *v1alpha1.Price) string {
	used := reply.Usage
	if used.OutputTokens == 0 && (reply.Text != "" || len(reply.Calls) > 0) {
		used = model.Usage{} // The server's count is incomplete.
	}
	tokens := money.Tokens{Input: used.InputTokens, Cached: used.CachedInputTokens, CacheWrite: used.CacheWriteInputTokens, Output: used.OutputTokens}
	return money.CostOf(tokens, price, reply.Cost)
}
