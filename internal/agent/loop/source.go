package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// Source writes the requests to the model in the loop's place, and says when calls start. It uses the methods
// in this file, one at a time. All other steps remain the loop's.
type Source interface {
	// Prepare is called once in each pod, before the first step.
	Prepare(context.Context) error
	// TakeTurns is called when the model is to be asked. It returns once the loop is needed for the next step.
	TakeTurns(context.Context) error
}

// RunWith is Run with the turns of a Source.
func (l *Loop) RunWith(ctx context.Context, source Source) outputs.Outcome {
	l.source = source
	return l.Run(ctx)
}

// Conversation returns the run's conversation.
func (l *Loop) Conversation() *conversation.Conversation { return &l.conversation }

// Client returns the client of the run's model.
func (l *Loop) Client() *model.Client { return l.models[0].client }

// Frame waits for a policy, and returns the system prompt and the tools that follow from it.
func (l *Loop) Frame(ctx context.Context) (conversation.Frame, error) {
	toolset, err := l.Dispatcher.Tools(ctx)
	if err != nil {
		return conversation.Frame{}, err
	}
	return l.frame(toolset.Gate, l.models[0])
}

// CheckLimits returns an error unless the limits leave room for another turn.
func (l *Loop) CheckLimits() error { return l.checkLimits(l.models[0]) }

// Relay journals what ask returns as the next turn. It waits out an outage or a refused key, as for the loop's own
// requests. It returns a *model.Error if a different request may succeed. With aside, a reply that has no calls is
// counted, and is no part of the conversation.
func (l *Loop) Relay(ctx context.Context, frame conversation.Frame, aside bool, ask func(context.Context) (model.Reply, error)) error {
	defer l.Session.Progress.StopWaiting()
	m, round := l.models[0], newRound(l)
	request := func() error {
		traced := model.Request{System: frame.System, Messages: l.conversation.Latest(1)}
		reply, err := l.Tracer.Chat(ctx, m.Model, traced, func(ctx context.Context, _ model.Request) (model.Reply, error) { return ask(ctx) })
		if err != nil {
			return err
		}
		turn := turnEntry(l.conversation.State().Turn+1, m.Model, reply)
		if aside && len(turn.Calls) == 0 {
			turn.Reason = journal.Aside
		}
		return l.Session.Record(turn)
	}
	for {
		if _, err := l.Session.Lease.Await(ctx); err != nil {
			return err
		}
		if err := l.CheckLimits(); err != nil {
			return err
		}
		err := l.Session.Shutdown.UnlessRequested(ctx, session.ModelRequest, request)
		failed, isModelError := errors.AsType[*model.Error](err)
		if !isModelError || ctx.Err() != nil {
			return err
		}
		l.Session.Progress.CountModelError(failed.Kind)
		if slices.Contains([]model.Kind{model.ContextOverflow, model.BadRequest, model.GarbledCall}, failed.Kind) {
			return failed
		}
		if err := round.handleFailure(ctx, 0, failed); err != nil {
			return err
		}
	}
}

// ModelFailure returns how the run ends if an error of Relay is the last word.
func (l *Loop) ModelFailure(failed *model.Error) error {
	return session.Failure(cmp.Or(modelFailures[failed.Kind], v1alpha1.ReasonModelError), "%s", l.models[0].explain(failed))
}

// RunCalls takes those of the calls that are open to their results.
func (l *Loop) RunCalls(ctx context.Context, ids []string) error {
	for {
		s := l.conversation.State()
		s.Open = slices.DeleteFunc(s.Open, func(call journal.ToolCall) bool { return !slices.Contains(ids, call.ID) })
		if len(s.Open) == 0 {
			return nil
		}
		if err := l.runOpenCalls(ctx, s); err != nil {
			return err
		}
	}
}
