// Package auditlog writes one JSON line for each start, decision, cancel, end and policy change. A line follows the write
// that records the change in a status. Only one replica can win that write, so no line is repeated, even after a restart.
// Lines hold names and digests, and never a prompt, a call's arguments or a comment.
package auditlog

import (
	"io"
	"log/slog"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// Log is safe for concurrent use.
type Log struct{ logger *slog.Logger }

// New returns a log that writes to out.
func New(out io.Writer) Log {
	omitEmpty := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Value.Kind() == slog.KindString && attr.Value.String() == "" {
			return slog.Attr{}
		}
		return attr
	}
	return Log{slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{ReplaceAttr: omitEmpty}))}
}

func (l Log) write(event string, object metav1.Object, attrs ...any) {
	labels := owned.Origin(object)
	if approval, ok := object.(*v1alpha1.Approval); ok {
		labels = approval.Labels // Only the manager can set these.
	}
	l.logger.With("event", event, "namespace", object.GetNamespace(), "name", object.GetName(), "uid", string(object.GetUID()),
		"batch", labels[v1alpha1.BatchLabel], "schedule", labels[v1alpha1.ScheduleLabel],
		"request", labels[v1alpha1.RequestLabel], "template", labels[v1alpha1.TemplateLabel]).Info("Audit", attrs...)
}

// RunChanged logs what a stored change of a run's status means.
func (l Log) RunChanged(before, after *v1alpha1.AgentRun) {
	if before.Status.StartTime == nil && after.Status.StartTime != nil {
		var policy, repository, harness string
		if chosen := after.Spec.Harness; chosen != nil {
			harness = chosen.Name
		}
		if ref := after.Spec.PolicyRef; ref != nil {
			policy = ref.Name
		}
		if git := after.Spec.Git(); git != nil {
			repository = git.URL // Admission refuses a URL that could hold a credential.
		}
		l.write("run.started", after, "creator", creator(after), "model", after.Spec.Model.Name, "harness", harness, "policy", policy, "repository", repository)
	}
	if !before.Status.Phase.Final() && after.Status.Phase.Final() {
		l.ended("run", after, after.Spec.Cancel, "phase", string(after.Status.Phase), "reason", runstatus.Of(after).Reason)
	}
}

// ended logs the end of a run or a batch. It also logs the cancel here, because no earlier write records that only once.
func (l Log) ended(kind string, object metav1.Object, cancelled bool, attrs ...any) {
	if cancelled {
		l.write(kind+".cancelled", object, "creator", creator(object), "cancelledBy", object.GetAnnotations()[v1alpha1.CancelledByAnnotation])
	}
	l.write(kind+".ended", object, append(attrs, "creator", creator(object))...)
}

func creator(object metav1.Object) string { return object.GetAnnotations()[v1alpha1.CreatorAnnotation] }

// ApprovalEnded logs that an Approval was decided or has expired.
func (l Log) ApprovalEnded(a *v1alpha1.Approval) {
	request := &a.Spec.Request
	attrs := []any{
		"run", request.Run, "runUID", string(request.RunUID), "requester", a.Requester(),
		"call", request.CallID, "tool", request.Tool, "argumentsDigest", request.ArgumentsDigest,
	}
	if edit := a.Spec.EditedArguments; edit != nil {
		args, _ := tool.ParseArgs(edit.Raw) // The schema allows only an object.
		attrs = append(attrs, "editedArgumentsDigest", tool.Digest(args))
	}
	switch {
	case a.Spec.Decision != "":
		l.write("approval.decided", a, append(attrs,
			"decision", string(a.Spec.Decision), "grant", string(a.Grant()), "decidedBy", a.Spec.DecidedBy, "decidedAt", a.DecisionTime().UTC())...)
	case a.Phase() == v1alpha1.ApprovalExpired:
		l.write("approval.expired", a, attrs...)
	}
}

// PolicyChanged logs a new generation of a policy, given what policystore.Encode made of it.
func (l Log) PolicyChanged(object *unstructured.Unstructured, encoded []byte) {
	version := policystore.Version(object, encoded)
	l.write("policy.changed", object, "kind", object.GetKind(), "generation", version.Generation, "digest", version.Digest)
}
