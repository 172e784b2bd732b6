package tracing

import (
	"cmp"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// These are values of the attribute error.type. The others are journal.Interrupted, each model.Kind, and a run's reasons.
const (
	blocked     = "Blocked"
	notApproved = "NotApproved"
	invalidCall = "InvalidCall"
	toolError   = "ToolError"
	unfinished  = "Unfinished"
)

// call is the state of a tool call, built from its journal entries.
type call struct {
	id, tool          string
	arguments, result string
	// started is the time of the call's first entry of its own. executed is when the tool began to run.
	started, executed, ended time.Time
	errorType                string

	verdict, rule, explanation string
	approval, phase            string
	// asked is when the pending approval was requested. waited is the total wait for earlier approvals.
	asked  time.Time
	waited time.Duration
}

// apply updates the open calls with a journal entry. It returns the call that the entry finishes, or nil.
func (t *Tracer) apply(e journal.Entry) *call {
	for _, named := range e.Calls {
		t.calls[named.ID] = &call{id: named.ID, tool: named.Name, arguments: truncate(named.Arguments, maxContent)}
	}
	if e.Type == journal.Verify && t.calls[e.Call] == nil {
		t.calls[e.Call] = &call{id: e.Call, tool: tool.RunCommand, arguments: encode(tool.Args{tool.CommandArg: truncate(e.Text, maxContent)})}
	}
	if e.Type == journal.Call && t.calls[e.Call] == nil {
		t.calls[e.Call] = &call{id: e.Call, tool: e.Tool, arguments: truncate(e.Text, maxContent)}
	}
	c := t.calls[e.Call]
	if c == nil {
		return nil
	}
	c.started = cmp.Or(c.started, e.Time)
	switch e.Type {
	case journal.Verdict:
		c.verdict, c.rule, c.explanation = e.Action, e.Rule, e.Reason
	case journal.Approval:
		c.applyApproval(e)
	case journal.Intent:
		c.executed = e.Time
	case journal.Result:
		c.result = e.Text
		c.end(e.Time, c.errorTypeOf(e))
		delete(t.calls, c.id)
		return c
	}
	return nil
}

// applyApproval updates the call with an Approval entry. Each new pod journals a pending approval again, so the first time
// counts.
func (c *call) applyApproval(e journal.Entry) {
	c.approval, c.phase = e.Approval, e.Phase
	if e.Phase == string(v1alpha1.ApprovalPending) {
		c.asked = cmp.Or(c.asked, e.Time)
		return
	}
	c.stopWaiting(e.Time)
	if e.Arguments != nil && e.Phase == string(v1alpha1.ApprovalApproved) {
		c.arguments = truncate(string(e.Arguments), maxContent)
	}
}

func (c *call) stopWaiting(at time.Time) {
	if !c.asked.IsZero() {
		c.waited, c.asked = c.waited+max(0, at.Sub(c.asked)), time.Time{} // the nodes' clocks may differ
	}
}

func (c *call) end(at time.Time, errorType string) {
	c.stopWaiting(at)
	if c.started.IsZero() || c.started.After(at) {
		c.started = at
	}
	c.ended, c.errorType = at, errorType
}

func (c *call) errorTypeOf(result journal.Entry) string {
	switch {
	case !result.IsError:
		return ""
	case result.Reason == journal.Interrupted:
		return journal.Interrupted
	case c.verdict == string(v1alpha1.ActionBlock):
		return blocked
	case c.verdict == string(v1alpha1.ActionApprove) && c.phase != string(v1alpha1.ApprovalApproved):
		return notApproved
	case c.executed.IsZero():
		return invalidCall
	}
	return toolError
}

func (t *Tracer) exportCall(c *call) {
	name := "unknown" // A tool name that the model invented counts as content.
	if t.content || !c.executed.IsZero() || t.run.HasTool(c.tool) {
		name = truncate(c.tool, maxLabel)
	}
	span := t.startSpan("execute_tool "+name, trace.WithTimestamp(c.started))
	defer span.End(trace.WithTimestamp(c.ended))
	span.SetAttributes(semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(name), semconv.GenAIToolCallID(c.id), semconv.GenAIToolType("function"))
	if c.verdict != "" {
		span.SetAttributes(attribute.String("gatehouse.verdict", c.verdict), attribute.String("gatehouse.verdict.rule", c.rule))
	}
	if c.phase != "" {
		span.SetAttributes(attribute.String("gatehouse.approval.name", c.approval), attribute.String("gatehouse.approval.phase", c.phase),
			attribute.Float64("gatehouse.approval.wait", c.waited.Seconds()))
	}
	if !c.executed.IsZero() {
		span.AddEvent("gatehouse.tool.started", trace.WithTimestamp(c.executed))
	}
	if t.content {
		span.SetAttributes(semconv.GenAIToolCallArgumentsKey.String(c.arguments), semconv.GenAIToolCallResultKey.String(truncate(c.result, maxContent)),
			attribute.String("gatehouse.verdict.explanation", truncate(c.explanation, maxLabel)))
	}
	if c.errorType != "" {
		t.setError(span, c.errorType, c.result)
	}
}
