package loop

import (
	"context"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// runOpenCalls runs the latest turn's calls that have no result. Calls of report_not_done wait until no other is left.
func (l *Loop) runOpenCalls(ctx context.Context, s conversation.State) error {
	toolset, err := l.Dispatcher.Tools(ctx)
	if err != nil {
		return err
	}
	frame, err := l.frame(toolset.Gate, l.models[s.Model])
	if err != nil {
		return err
	}
	l.recall = conversation.Recall{Journal: l.Session.Journal, PageBytes: l.conversation.PageBytes(frame)}

	canReport := offersNotDone(toolset.Gate)
	var calls, reports []dispatch.Request
	for _, open := range s.Open {
		request := dispatch.Request{ID: open.ID, Tool: open.Name, Arguments: open.Arguments, Journalled: true, Explanation: s.Text}
		if open.ID == s.CutCall { // Some servers complete the JSON that was cut, so the arguments may parse.
			request.Defect = "This call was cut off at the output token limit, and did not run. Do the work in smaller calls."
		}
		if canReport {
			request.IfDenied = notDoneAdvice
		}
		if canReport && open.Name == tool.ReportNotDone {
			reports = append(reports, request)
		} else {
			calls = append(calls, request)
		}
	}
	if len(calls) == 0 {
		return l.reportNotDone(reports[0])
	}
	return l.runCalls(ctx, calls)
}

// runCalls does not look at the results, as they reach the conversation through the journal.
func (l *Loop) runCalls(ctx context.Context, requests []dispatch.Request) error {
	if l.Session.Spec.ParallelToolCalls {
		_, err := l.Dispatcher.CallAll(ctx, requests)
		return err
	}
	for _, request := range requests {
		if _, err := l.Dispatcher.Call(ctx, request); err != nil {
			return err
		}
	}
	return nil
}
