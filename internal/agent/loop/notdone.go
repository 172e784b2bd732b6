package loop

import (
	"cmp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	notDonePrompt = "An answer reports success. If refusals or anything else keep you from doing the task, do what you can, " +
		"and then call " + tool.ReportNotDone + " instead of answering."
	notDoneAdvice = "\nIf the task cannot be done without this call, do the rest, and then call " + tool.ReportNotDone + " instead of answering."

	// maxWhyNotDone bounds the model's reason in the run's message. The run's output has the whole reason.
	maxWhyNotDone = 600
)

// offersNotDone reports whether the model gets report_not_done. A run without tools does not, as its model may
// not support tools. Neither does a run that has a custom tool of that name.
func offersNotDone(gate *policy.Gate) bool {
	_, taken := gate.Tool(tool.ReportNotDone)
	return len(gate.Tools()) > 0 && !taken
}

// OfferedTools returns the tools that the model is shown.
func OfferedTools(gate *policy.Gate) []tool.Tool {
	if !offersNotDone(gate) {
		return gate.Tools()
	}
	return append(slices.Clip(gate.Tools()), tool.NotDone())
}

func notDone(why string) *session.Ending {
	return session.Failure(v1alpha1.ReasonNotDone, "The model reports that the task is not done: %s", text.Line(why, maxWhyNotDone))
}

// reportNotDone answers a call of report_not_done. The call has no effect, so it does not go through dispatch.
func (l *Loop) reportNotDone(request dispatch.Request) error {
	args, err := request.Parse(tool.NotDone())
	if err != nil {
		return l.Session.Record(journal.Entry{Type: journal.Result, Call: request.ID, Text: dispatch.ErrorPrefix + err.Error(), IsError: true})
	}
	why, _ := args[tool.ReasonArg].(string)
	return l.Session.Record(journal.Entry{Type: journal.Result, Call: request.ID, Reason: journal.NotDone, Text: cmp.Or(strings.TrimSpace(why), "No reason was given.")})
}
