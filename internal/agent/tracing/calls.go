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

// The values of error.type, beside journal.Interrupted, the kinds of a model's errors and the reasons of a run.
const (
	blocked     = "Blocked"
	notApproved = "NotApproved"
	invalidCall = "InvalidCall"
	toolError   = "ToolError"
	unfinished  = "Unfinished"
)

// call is what the journal has said of a tool call so far.
type call struct {
	id, tool          string
	arguments, result string
	// started is when it was first heard of, after the turn that made it. executed is when it began to run.
	started, executed, ended time.Time
	failure                  string

	verdict, rule, explanation string
	approval, phase            string
	// asked is when the approval that is pending was asked for. waited sums up the earlier ones.
	asked  time.Time
	waited time.Duration
}

// follow moves the calls on by an entry, and returns the one that it ends, if any.
func (t *Tracer) follow(e journal.Entry) *call {
	for _, made := range e.Calls {
		t.calls[made.ID] = &call{id: made.ID, tool: made.Name, arguments: bounded(made.Arguments, maxContent)}
	}
	if e.Type == journal.Verify && t.calls[e.Call] == nil {
		t.calls[e.Call] = &call{id: e.Call, tool: tool.RunCommand, arguments: encode(tool.Args{tool.CommandArg: bounded(e.Text, maxContent)})}
	}
	if e.Type == journal.Type("call") && t.calls[e.Call] == nil {
		t.calls[e.Call] = &call{id: e.Call, tool: e.Tool, arguments: bounded(e.Text, maxContent)}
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
		c.hear(e)
	case journal.Intent:
		c.executed = e.Time
	case journal.Result:
		c.result = e.Text
		c.end(e.Time, c.failureOf(e))
		delete(t.calls, c.id)
		return c
	}
	return nil
}

// hear takes in news of an approval. Each pod says again that one is pending.
func (c *call) hear(e journal.Entry) {
	c.approval, c.phase = e.Approval, e.Phase
	if e.Phase == string(v1alpha1.ApprovalPending) {
		c.asked = cmp.Or(c.asked, e.Time)
		return
	}
	c.stopWaiting(e.Time)
	if e.Arguments != nil && e.Phase == string(v1alpha1.ApprovalApproved) {
		c.arguments = bounded(string(e.Arguments), maxContent)
	}
}

func (c *call) stopWaiting(at time.Time) {
	if !c.asked.IsZero() {
		c.waited, c.asked = c.waited+max(0, at.Sub(c.asked)), time.Time{} // the nodes' clocks may differ
	}
}

func (c *call) end(at time.Time, failure string) {
	c.stopWaiting(at)
	if c.started.IsZero() || c.started.After(at) {
		c.started = at
	}
	c.ended, c.failure = at, failure
}

func (c *call) failureOf(result journal.Entry) string {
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

func (t *Tracer) sendCall(c *call) {
	name := "unknown" // a name that the model has made up is its words
	if t.content || !c.executed.IsZero() || t.run.HasTool(c.tool) {
		name = bounded(c.tool, maxLabel)
	}
	span := t.start("execute_tool "+name, trace.WithTimestamp(c.started))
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
		span.SetAttributes(semconv.GenAIToolCallArgumentsKey.String(c.arguments), semconv.GenAIToolCallResultKey.String(bounded(c.result, maxContent)),
			attribute.String("gatehouse.verdict.explanation", bounded(c.explanation, maxLabel)))
	}
	if c.failure != "" {
		t.fail(span, c.failure, c.result)
	}
}
