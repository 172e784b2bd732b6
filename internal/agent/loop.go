package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/outputschema"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxCutAnswers is how many answers in a row may be cut at the token limit before the run fails.
	maxCutAnswers = 3
	// maxCorrections is how many answers go back to the model for being empty, being a call written as text, or not fitting the schema.
	maxCorrections = 3
	// quoted bounds what a message repeats of a complaint or an output.
	quoted = 1500
)

// answer is the model's last word.
type answer struct {
	text string
	// result is the text as JSON that fits the run's outputSchema.
	result json.RawMessage
}

// loop is an agent at work. It holds nothing that changes: each step is chosen from the conversation's
// state, and moves that state on by a journal entry.
type loop struct {
	*agent
	models []speaker
	// schema is nil for a run that has none.
	schema *outputschema.Schema
}

// work goes from step to step until the model has given an answer that counts.
func (a *agent) work(ctx context.Context) (answer, error) {
	l := loop{agent: a}
	var err error
	if l.models, err = a.newSpeakers(); err != nil {
		return answer{}, err
	}
	if raw := a.spec.OutputSchema; raw != nil {
		if l.schema, err = outputschema.Compile(raw.Raw); err != nil {
			return answer{}, failure(v1alpha1.ReasonAgentError, "spec.outputSchema %v", err)
		}
	}
	for {
		if final, err := l.step(ctx, a.conversation.State()); final != nil {
			return *final, err
		} else if err != nil {
			return answer{}, err
		}
	}
}

// step makes one move. An answer ends the run, even if it comes with an error.
func (l loop) step(ctx context.Context, s conversation.State) (*answer, error) {
	switch {
	case len(s.Begun) > 0 && !failpoint.Broken(l.self.Name):
		result := interrupted(s.Begun[0])
		result.Text += l.restore(&call{Call: journal.Call{ID: result.Call}}).notes
		return nil, l.record(result)
	case s.Step == conversation.Calling:
		return nil, l.runOpenCalls(ctx, s)
	case s.Step == conversation.NotDone:
		return &answer{text: s.WhyNotDone}, notDone(s.WhyNotDone)
	case s.Step == conversation.Refused:
		return nil, failure(v1alpha1.ReasonModelRefused, "The model declined, or its provider's filter stopped it. %s", text.Line(s.Text, 500))
	case s.Step == conversation.AnswerCut && s.CutAnswers >= maxCutAnswers:
		return &answer{text: s.Text}, failure(v1alpha1.ReasonAnswerTruncated,
			"The answer was cut at the token limit %d times; create a new run with a higher %s.maxOutputTokens.", s.CutAnswers, l.models[s.Model].field)
	case s.Step == conversation.AnswerCut:
		return nil, l.correct(journal.AnswerCut, "Your reply was cut at the output token limit. Give your whole answer again, more briefly.")
	case s.Step == conversation.Answered, s.Step == conversation.Verifying, s.Step == conversation.Verified:
		return l.check(ctx, s)
	case s.FailedVerifications > l.verifyRetries():
		return &answer{text: s.Text}, failure(v1alpha1.ReasonVerifyFailed, "spec.verify.command failed after each of %d answers. Its last output ends: %s",
			s.FailedVerifications, text.Escape(strings.ToValidUTF8(s.VerifyOutput[max(0, len(s.VerifyOutput)-quoted):], "")))
	case s.Repeat.Times > 0:
		return nil, l.handleRepeat(s.Repeat)
	default:
		return nil, l.takeTurn(ctx)
	}
}

// handleRepeat tells the model that it is repeating a call, or fails the run if telling has not helped.
func (l loop) handleRepeat(r conversation.Repeat) error {
	name, call := text.Line(r.Call.Name, 64), text.Line(r.Call.Name+" "+r.Call.Arguments, 300)
	switch {
	case r.Hopeless && r.Failed:
		return failure(v1alpha1.ReasonRepeatedFailure, "The model made the same failing call %d times, though it was told; see call %s in the log: %s",
			r.Times, r.Call.ID, call)
	case r.Hopeless:
		return failure(v1alpha1.ReasonRepeatedFailure, "The model made the same call %d times with the same result, though it was told; see call %s in the log: %s",
			r.Times, r.Call.ID, call)
	case r.Failed:
		return l.correct(journal.CallRepeated, "You have made the same call of %s %d times, and it failed in the same way each time. "+
			"Change something first, try another way, or answer with what stands in your way. If you keep repeating it, the run will be stopped.", name, r.Times)
	default:
		return l.correct(journal.CallRepeated, "You have made the same call of %s %d times, and it succeeded with the same result each time. "+
			"Go on to the next step. If the work is done, give your answer, without a tool call.", name, r.Times)
	}
}

func (l loop) runOpenCalls(ctx context.Context, s conversation.State) error {
	t, err := l.awaitLease(ctx)
	if err != nil {
		return err
	}
	frame, err := l.frame(t, l.models[s.Model])
	if err != nil {
		return err
	}
	l.conversation.recall = conversation.Recall{Journal: l.Journal, PageBytes: l.conversation.PageBytes(frame)}
	return l.runOrReport(ctx, t.gate, s)
}

// check holds an answer to the schema, and then the work to the verification.
func (l loop) check(ctx context.Context, s conversation.State) (*answer, error) {
	given := &answer{text: s.Text}
	var wrong error
	if l.schema != nil {
		given.result, wrong = l.schema.Extract(s.Text)
	}
	// What fits the schema is the answer that was asked for, even if it looks like a call.
	isCall := given.result == nil && tool.IsCallAsText(s.Text, l.toolNames())
	switch blank := strings.TrimSpace(s.Text) == ""; {
	case blank && s.InvalidAnswers >= maxCorrections:
		return given, failure(v1alpha1.ReasonAnswerInvalid, "The model gave no answer in %d tries; its last reply was empty.", s.InvalidAnswers+1)
	case blank:
		return nil, l.correct(journal.AnswerInvalid, "Your reply was empty. Go on with the work, or give your answer.")
	case isCall && s.InvalidAnswers >= maxCorrections:
		return given, failure(v1alpha1.ReasonAnswerInvalid, "The model gave no answer in %d tries; its last reply was a tool call written as text, which did not run. "+
			"Use a model that can call tools, and check that its server has a chat template and a parser for them.", s.InvalidAnswers+1)
	case isCall:
		return nil, l.correct(journal.AnswerInvalid, "Your reply has a tool call written as text, so nothing ran. "+
			"Make the call in the format that you were given for tools. If you meant it as your answer, put a sentence before it and after it.")
	case wrong != nil && s.InvalidAnswers >= maxCorrections:
		return given, failure(v1alpha1.ReasonAnswerInvalid, "None of %d answers fitted spec.outputSchema. Of the last: %s",
			s.InvalidAnswers+1, text.Line(wrong.Error(), quoted))
	case wrong != nil:
		return nil, l.correct(journal.AnswerInvalid, "Your answer does not fit the JSON Schema: %s\nAnswer again, with only the JSON.", text.Cut(wrong.Error(), quoted))
	case l.spec.Verify != nil && s.Step != conversation.Verified:
		if err := l.verify(ctx, conversation.VerifyID(s.Turn)); err != nil {
			return &answer{text: s.Text}, err
		}
		return nil, nil
	default:
		return l.checkKept(ctx, s, given)
	}
}

// toolNames returns the names of the run's tools, or of the built-in ones while no policy is loaded.
func (l loop) toolNames() []string {
	if gate := l.lease.terms().gate; gate != nil {
		return tool.Names(offeredTools(gate))
	}
	return tool.Names(tool.Builtin())
}

func (l loop) verifyRetries() int {
	if v := l.spec.Verify; v != nil && v.Retries != nil {
		return int(*v.Retries)
	}
	return v1alpha1.DefaultVerifyRetries
}

// correct tells the model of a fault that counts towards a bound.
func (a *agent) correct(fault, format string, args ...any) error {
	return a.record(journal.Entry{Type: journal.Notice, Reason: fault, Text: fmt.Sprintf(format, args...)})
}
