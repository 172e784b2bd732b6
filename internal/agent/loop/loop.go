// Package loop is the built-in driver. It asks a model for its next turn, hands the turn's calls to dispatch, and
// checks the model's answer. Its state is the conversation, which follows from the journal alone.
//
// A run with a harness takes the same steps, and gets its turns from a Source.
package loop

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/agent/workdir"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/outputschema"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxCutAnswers is how many answers in a row may be cut at the token limit before the run fails.
	maxCutAnswers = 3
	// maxCorrections is how often an answer is sent back for being empty, being a call written as text, or not fitting the schema.
	maxCorrections = 3
	// maxQuoted bounds the bytes of an error or an output that a message quotes.
	maxQuoted = 1500
)

// Dispatcher runs the loop's calls. dispatch.Dispatcher documents the methods.
type Dispatcher interface {
	Provide(name string, run invoke.LocalTool)
	Tools(context.Context) (dispatch.Toolset, error)
	WithMCPTools(*policy.Gate) *policy.Gate
	Call(context.Context, dispatch.Request) (dispatch.Result, error)
	CallAll(context.Context, []dispatch.Request) ([]dispatch.Result, error)
	ReadIfAllowed(ctx context.Context, path string) (policy.Verdict, toolboxrpc.Result, error)
}

// Config is what a Loop works with.
type Config struct {
	Session    *session.Session
	Dispatcher Dispatcher
	Workdir    *workdir.Workdir
	Outputs    *outputs.Store
	// IdentityTokens has the tokens for the models that have an identity.
	IdentityTokens fs.FS
	// Tracer may be nil.
	Tracer *tracing.Tracer
}

// Loop drives a run with a model. The conversation's state determines each step, and each step changes that
// state by writing a journal entry, so a new pod can resume from any step.
type Loop struct {
	Config
	conversation conversation.Conversation
	// recall reads earlier turns. It is set before each turn's calls run.
	recall conversation.Recall
	models []chatModel
	// schema is nil for a run that has no outputSchema.
	schema *outputschema.Schema
	// source is nil if the loop asks the model itself.
	source Source
}

// New returns a Loop. It must be given each entry of the journal, through Apply.
func New(config Config) *Loop {
	l := &Loop{Config: config}
	config.Dispatcher.Provide(tool.SearchHistory, l.searchHistory)
	config.Dispatcher.Provide(tool.ReadTurn, l.readTurn)
	return l
}

// Apply takes in the journal's next entry.
func (l *Loop) Apply(e journal.Entry) { l.conversation.Apply(e) }

// Run takes steps until the model has given an acceptable answer, or the run must end.
func (l *Loop) Run(ctx context.Context) outputs.Outcome {
	var final *outputs.Outcome
	err := l.prepare(ctx)
	for final == nil && err == nil {
		final, err = l.step(ctx, l.conversation.State())
	}
	final = cmp.Or(final, &outputs.Outcome{})
	final.Err, final.Review = err, l.reviewUnanswered
	return *final
}

func (l *Loop) prepare(ctx context.Context) (err error) {
	if err := l.loadInstructions(ctx); err != nil {
		return err
	}
	if l.models, err = l.newModels(); err != nil {
		return err
	}
	if raw := l.Session.Spec.OutputSchema; raw != nil {
		if l.schema, err = outputschema.Compile(raw.Raw); err != nil {
			return session.Failure(v1alpha1.ReasonAgentError, "spec.outputSchema %v", err)
		}
	}
	if l.source != nil {
		return l.source.Prepare(ctx)
	}
	return nil
}

// step takes one step. If it returns an outcome, the run ends with that answer, with or without an error.
func (l *Loop) step(ctx context.Context, s conversation.State) (*outputs.Outcome, error) {
	switch {
	case s.Step == conversation.Calling:
		return nil, l.runOpenCalls(ctx, s)
	case s.Step == conversation.NotDone:
		return &outputs.Outcome{Answer: s.WhyNotDone}, notDone(s.WhyNotDone)
	case s.Step == conversation.Refused:
		return nil, session.Failure(v1alpha1.ReasonModelRefused, "The model declined, or its provider's filter stopped it. %s", text.Line(s.Text, 500))
	case s.Step == conversation.AnswerCut && s.CutAnswers >= maxCutAnswers:
		return &outputs.Outcome{Answer: s.Text}, session.Failure(v1alpha1.ReasonAnswerTruncated,
			"The answer was cut at the token limit %d times; create a new run with a higher %s.maxOutputTokens.", s.CutAnswers, l.models[s.Model].field)
	case s.Step == conversation.AnswerCut:
		return nil, l.notify(journal.AnswerCut, "Your reply was cut at the output token limit. Give your whole answer again, more briefly.")
	case s.Step == conversation.Answered, s.Step == conversation.Verifying, s.Step == conversation.Verified:
		return l.checkAnswer(ctx, s)
	case s.FailedVerifications > l.verifyRetries():
		return &outputs.Outcome{Answer: s.Text}, session.Failure(v1alpha1.ReasonVerifyFailed, "spec.verify.command failed after each of %d answers. Its last output ends: %s",
			s.FailedVerifications, text.Escape(strings.ToValidUTF8(s.VerifyOutput[max(0, len(s.VerifyOutput)-maxQuoted):], "")))
	case s.Repeat.Times > 0:
		return nil, l.handleRepeat(s.Repeat)
	case l.source != nil:
		return nil, l.source.TakeTurns(ctx)
	default:
		return nil, l.takeTurn(ctx)
	}
}

// handleRepeat warns the model that it is repeating a call, or fails the run if warnings have not helped.
func (l *Loop) handleRepeat(r conversation.Repeat) error {
	name, call := text.Line(r.Call.Name, 64), text.Line(r.Call.Name+" "+r.Call.Arguments, 300)
	switch {
	case r.Fatal && r.Failed:
		return session.Failure(v1alpha1.ReasonRepeatedFailure, "The model made the same failing call %d times, though it was told; see call %s in the log: %s",
			r.Times, r.Call.ID, call)
	case r.Fatal:
		return session.Failure(v1alpha1.ReasonRepeatedFailure, "The model made the same call %d times with the same result, though it was told; see call %s in the log: %s",
			r.Times, r.Call.ID, call)
	case r.Failed:
		return l.notify(journal.CallRepeated, "You have made the same call of %s %d times, and it failed in the same way each time. "+
			"Change something first, try another way, or answer with what stands in your way. If you keep repeating it, the run will be stopped.", name, r.Times)
	default:
		return l.notify(journal.CallRepeated, "You have made the same call of %s %d times, and it succeeded with the same result each time. "+
			"Go on to the next step. If the work is done, give your answer, without a tool call.", name, r.Times)
	}
}

// notify tells the model of a mistake. The conversation counts each kind, so that the run can end if it recurs.
func (l *Loop) notify(reason, format string, args ...any) error {
	return l.Session.Record(journal.Entry{Type: journal.Notice, Reason: reason, Text: fmt.Sprintf(format, args...)})
}
