// Package notify tells people outside the cluster that an Approval waits for them.
package notify

import (
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxField bounds a text of the request, in bytes.
const maxField = 2500

// event is the body of the json format. Within a version, fields are only ever added.
type event struct {
	Type      string    `json:"type"`
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Timestamp time.Time `json:"timestamp"`
	Data      notice    `json:"data"`
}

// notice is the data that leaves the cluster. It omits the arguments and the preview, which RBAC protects.
type notice struct {
	Namespace string              `json:"namespace"`
	Approval  string              `json:"approval"`
	Run       string              `json:"run"`
	Tool      string              `json:"tool"`
	Summary   string              `json:"summary"`
	Reason    string              `json:"reason"`
	Approvers *v1alpha1.Approvers `json:"approvers,omitempty"`
	ExpiresAt time.Time           `json:"expiresAt"`
	Commands  commands            `json:"commands"`
}

type commands struct {
	Show          string `json:"show"`
	Approve       string `json:"approve"`
	Reject        string `json:"reject"`
	PluginApprove string `json:"pluginApprove"`
	PluginReject  string `json:"pluginReject"`
}

func newEvent(a *v1alpha1.Approval) event {
	request := &a.Spec.Request
	escaped := func(s string) string { return text.Cut(text.Name(s), maxField) }
	plugin := func(d v1alpha1.Decision) string {
		return fmt.Sprintf("kubectl gatehouse %s -n %s %s", d, a.Namespace, a.Name)
	}
	return event{
		Type: "approval.pending", Version: 1, ID: "approval_" + string(a.UID), Timestamp: a.CreationTimestamp.UTC(),
		Data: notice{
			Namespace: a.Namespace, Approval: a.Name, Run: request.Run,
			Tool: escaped(request.Tool), Summary: escaped(request.Summary), Reason: escaped(request.Reason),
			Approvers: request.Approvers, ExpiresAt: request.ExpiresAt.UTC(),
			Commands: commands{
				Show:    fmt.Sprintf("kubectl -n %s get approval %s -o yaml", a.Namespace, a.Name),
				Approve: PatchCommand(a, v1alpha1.DecisionApprove), PluginApprove: plugin(v1alpha1.DecisionApprove),
				Reject: PatchCommand(a, v1alpha1.DecisionReject), PluginReject: plugin(v1alpha1.DecisionReject),
			},
		},
	}
}

// PatchCommand is the plain kubectl command that gives a decision.
func PatchCommand(a *v1alpha1.Approval, decision v1alpha1.Decision) string {
	return fmt.Sprintf(`kubectl -n %s patch approval %s --type merge -p '{"spec":{"decision":"%s"}}'`, a.Namespace, a.Name, decision)
}
