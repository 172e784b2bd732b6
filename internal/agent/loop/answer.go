package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxWarnings is how many answers go back to the model because some of its work would not be kept.
const maxWarnings = 2

// checkAnswer returns the answer if the run is to end with it. The answer must fit the schema, and the work must pass the verification.
func (l *Loop) checkAnswer(ctx context.Context, s conversation.State) (*outputs.Outcome, error) {
	reply := &outputs.Outcome{Answer: s.Text}
	var schemaErr error
	if l.schema != nil {
		reply.Result, schemaErr = l.schema.Extract(s.Text)
	}
	// A reply that fits the schema is an answer, even if the reply looks like a call.
	isCall := reply.Result == nil && tool.IsCallAsText(s.Text, l.toolNames())
	blank := strings.TrimSpace(s.Text) == ""
	switch {
	case blank && s.InvalidAnswers >= maxCorrections:
		return reply, session.Failure(v1alpha1.ReasonAnswerInvalid, "The model gave no answer in %d tries; its last reply was empty.", s.InvalidAnswers+1)
	case blank:
		return nil, l.notify(journal.AnswerInvalid, "Your reply was empty. Go on with the work, or give your answer.")
	case isCall && s.InvalidAnswers >= maxCorrections:
		return reply, session.Failure(v1alpha1.ReasonAnswerInvalid, "The model gave no answer in %d tries; its last reply was a tool call written as text, which did not run. "+
			"Use a model that can call tools, and check that its server has a chat template and a parser for them.", s.InvalidAnswers+1)
	case isCall:
		return nil, l.notify(journal.AnswerInvalid, "Your reply has a tool call written as text, so nothing ran. "+
			"Make the call in the format that you were given for tools. If you meant it as your answer, put a sentence before it and after it.")
	case schemaErr != nil && s.InvalidAnswers >= maxCorrections:
		return reply, session.Failure(v1alpha1.ReasonAnswerInvalid, "None of %d answers fitted spec.outputSchema. Of the last: %s",
			s.InvalidAnswers+1, text.Line(schemaErr.Error(), maxQuoted))
	case schemaErr != nil:
		return nil, l.notify(journal.AnswerInvalid, "Your answer does not fit the JSON Schema: %s\nAnswer again, with only the JSON.", text.Cut(schemaErr.Error(), maxQuoted))
	case l.Session.Spec.Verify != nil && s.Step != conversation.Verified:
		if err := l.verify(ctx, conversation.VerifyID(s.Turn)); err != nil {
			return &outputs.Outcome{Answer: s.Text}, err
		}
		return nil, nil
	default:
		return l.warnOfLostWork(ctx, s, reply)
	}
}

// toolNames returns the names of the model's tools, or of the built-in tools while no policy is loaded.
func (l *Loop) toolNames() []string {
	if gate := l.Dispatcher.WithMCPTools(l.Session.Lease.Current().Gate); gate != nil {
		return tool.Names(OfferedTools(gate))
	}
	return tool.Names(tool.Builtin())
}

func (l *Loop) verifyRetries() int {
	if v := l.Session.Spec.Verify; v != nil && v.Retries != nil {
		return int(*v.Retries)
	}
	return v1alpha1.DefaultVerifyRetries
}

// verify runs spec.verify.command as the call with this id. Its result says whether it passed.
func (l *Loop) verify(ctx context.Context, id string) error {
	spec := l.Session.Spec.Verify
	if err := l.Session.Record(journal.Entry{Type: journal.Verify, Call: id, Text: spec.Command}); err != nil {
		return err
	}
	arguments, _ := json.Marshal(tool.Args{ // A string and a number always encode.
		tool.CommandArg: spec.Command, "timeout_seconds": cmp.Or(spec.TimeoutSeconds, v1alpha1.DefaultVerifySeconds),
	})
	result, err := l.Dispatcher.Call(ctx, dispatch.Request{
		ID: id, Tool: tool.RunCommand, Arguments: string(arguments), Journalled: true, AdaptGate: (*policy.Gate).ForVerify,
	})
	if result.Refusal == "" {
		return err
	}
	why := result.Refusal
	if result.Verdict.Action == v1alpha1.ActionBlock {
		why = "It is blocked: " + result.Verdict.Explain() + "."
	}
	// The model can do nothing about a refusal, so the run ends.
	return errors.Join(session.Failure(v1alpha1.ReasonVerifyFailed, "spec.verify.command could not run. %s", why), err)
}

// warnOfLostWork returns the answer, unless the model should first be warned of work that would not be kept.
// It never repeats a warning, and gives none if the limits leave the model no turn to react.
func (l *Loop) warnOfLostWork(ctx context.Context, s conversation.State, reply *outputs.Outcome) (*outputs.Outcome, error) {
	if s.Warnings >= maxWarnings || l.checkLimits(l.models[s.Model]) != nil {
		return reply, nil //nolint:nilerr // A limit only rules out another turn.
	}
	warning := l.Outputs.Warning(ctx)
	if warning == "" || warning == s.Warning {
		return reply, nil
	}
	return nil, l.notify(journal.WorkNotKept, "%s", warning)
}
