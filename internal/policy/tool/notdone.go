package tool

// ReportNotDone names the tool by which a model ends its run as not done, and ReasonArg its one argument.
const (
	ReportNotDone = "report_not_done"
	ReasonArg     = "reason"
)

// NotDone returns that tool. It acts on nothing, so it is not among Builtin, and policies do not judge it.
func NotDone() Tool { return notDone }

var notDone = Tool{
	Name:        ReportNotDone,
	Description: "End the run as failed, because the task cannot be done. Files are kept. Never call this for a task that is done.",
	schema:      object(`"reason": {"type": "string", "minLength": 1, "description": "What is left undone, and what stood in the way."}`, ReasonArg),
}
