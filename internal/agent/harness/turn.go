package harness

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/harness/modelproxy"
	"gatehouse.dev/gatehouse/internal/agent/model"
)

// maxModelErrors is how many requests the model's server may refuse between two turns. A program may compact and try again.
const maxModelErrors = 8

// turn implements modelproxy.Config.Turn.
func (p *process) turn(request context.Context, seen modelproxy.Request, ask func(context.Context) (model.Reply, error)) error {
	var told error
	if !p.do(func(ctx context.Context) error {
		err := p.takeTurn(ctx, seen, ask)
		failed, isModelError := errors.AsType[*model.Error](err)
		switch {
		case isModelError:
			told = failed
			return p.handleModelError(failed)
		case errors.Is(err, context.Canceled) && request.Err() != nil && ctx.Err() == nil: // The program hung up before the model was asked.
			told = err
			return nil
		}
		return err
	}) {
		return errStop
	}
	return told
}

func (p *process) handleModelError(failed *model.Error) error {
	if failed.StaleReasoning && p.stillResuming() {
		return failure("the model's server refuses the session's earlier reasoning: " + failed.Message)
	}
	p.modelError = failed
	p.modelErrors++
	if p.modelErrors >= maxModelErrors {
		return p.loop.ModelFailure(failed)
	}
	return nil
}

// takeTurn asks the model for the program, unless the program must first be stopped.
func (p *process) takeTurn(ctx context.Context, seen modelproxy.Request, ask func(context.Context) (model.Reply, error)) error {
	frame, err := p.loop.Frame(ctx)
	if err != nil {
		return err
	}
	// A request without the run's tools is for the program's own ends.
	aside := len(p.frame.Tools) > 0 && !slices.ContainsFunc(seen.Tools, func(name string) bool { return strings.HasPrefix(name, p.adapter.ToolPrefix) })
	if err := p.checkRequest(seen, aside); err != nil {
		return err
	}
	if !aside {
		if err := p.closeUnmadeCalls(); err != nil {
			return err
		}
		if p.mustStop(frame) {
			return errStop
		}
	}

	before := p.state()
	var made []model.Call
	err = p.loop.Relay(ctx, p.frame, aside, func(ctx context.Context) (model.Reply, error) {
		reply, err := ask(ctx)
		if err != nil || len(reply.Calls) == 0 {
			return reply, err
		}
		made, reply.Calls = reply.Calls, slices.Clone(reply.Calls)
		for i, call := range made {
			reply.Calls[i].Name = p.ownName(call.Name)
		}
		return reply, p.closeUnmadeCalls()
	})
	if err != nil || aside && len(made) == 0 {
		return err
	}

	after := p.state()
	p.turns++
	p.modelError, p.modelErrors = nil, 0
	// A summary replaces the conversation. A request that instead adds to an answer may be for anything.
	p.unclear = after.Step == conversation.Answered && before.Step == conversation.Answered && strings.TrimSpace(before.Text) != "" && len(seen.Texts) > p.texts
	p.texts = len(seen.Texts)
	p.expectCalls(made, after.Open)
	if after.Step == conversation.Refused {
		return errStop
	}
	return nil
}

// checkRequest fails a program whose first request lacks the tools or the prompt. A resumed one may first compact its session.
func (p *process) checkRequest(seen modelproxy.Request, aside bool) error {
	switch {
	case p.turns > 0, aside && p.resumed != "":
		return nil
	case aside:
		return failure("it asked the model without the run's tools, so it has not connected to them.")
	case !hasPrompt(seen.Texts, p.input):
		return failure("it asked the model without the run's prompt.")
	}
	return nil
}

// mustStop reports whether the model must be told something before its next turn, or the run must end.
func (p *process) mustStop(current conversation.Frame) bool {
	s := p.state()
	switch {
	case p.turns == 0:
		return false
	case s.Step == conversation.NotDone, s.Step == conversation.AnswerCut, s.Repeat.Times > 0:
		return true
	case slices.ContainsFunc(p.latest, func(c *call) bool { return c.ran && !c.delivered }):
		return true
	}
	// A program reads its tools and its instructions only when it starts.
	return current.System != p.frame.System || !reflect.DeepEqual(current.Tools, p.frame.Tools)
}

// ownName returns the run's name for a tool that the model has called. A program may have changed the name's punctuation.
func (p *process) ownName(called string) string {
	name, isOurs := strings.CutPrefix(called, p.adapter.ToolPrefix)
	if !isOurs || slices.ContainsFunc(p.frame.Tools, func(t model.Tool) bool { return t.Name == name }) {
		return name
	}
	for _, t := range p.frame.Tools {
		if strings.ReplaceAll(t.Name, "-", "_") == name {
			return t.Name
		}
	}
	return name
}
