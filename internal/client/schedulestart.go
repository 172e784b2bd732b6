package client

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// StartIDLength keeps the name of a start within the length of a label's value.
const StartIDLength = 5

// NewStartID returns a random end for the name of a start by hand.
func NewStartID() string { return rand.String(StartIDLength) }

// NewStart returns the run or the batch that a schedule would create, under a name that no scheduled start has. If the
// schedule names a template it returns a request, as the user may be unable to read the template's Secrets.
func NewStart(s *v1alpha1.AgentSchedule, id string) Child {
	name, labels := s.Name+"-now-"+id, map[string]string{v1alpha1.ScheduleLabel: s.Name}
	if s.Spec.TemplateRef != nil {
		return &v1alpha1.AgentRequest{
			// The label makes the run unattended, as the schedule's own are.
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: s.Namespace, Labels: labels},
			Spec:       v1alpha1.AgentRequestSpec{TemplateRef: *s.Spec.TemplateRef, Parameters: s.Spec.Parameters},
		}
	}
	metadata := func(template v1alpha1.TemplateMetadata) metav1.ObjectMeta {
		meta := owned.FromTemplate(s, v1alpha1.AgentScheduleKind, name, template, labels)
		// Admission names the user as the creator, in place of the template's author.
		delete(meta.Annotations, v1alpha1.CreatorAnnotation)
		// Some clusters ask for a right on the schedule's finalizers to set this, which a runner lacks.
		meta.OwnerReferences[0].BlockOwnerDeletion = nil
		return meta
	}
	run, batch := s.Spec.Templates()
	if run != nil {
		return &v1alpha1.AgentRun{ObjectMeta: metadata(run.Metadata), Spec: run.Spec}
	}
	return &v1alpha1.AgentBatch{ObjectMeta: metadata(batch.Metadata), Spec: batch.Spec}
}

// StartNow creates what NewStart returned. It returns the stored object, and the names of what it cancelled.
func (c *Client) StartNow(ctx context.Context, s *v1alpha1.AgentSchedule, start Child, dryRun bool) (stored Child, replaced []string, err error) {
	if request, isRequest := start.(*v1alpha1.AgentRequest); isRequest {
		return c.StartRequest(ctx, s, request, dryRun)
	}
	replaced, err = c.StartChild(ctx, s, start, dryRun)
	return start, replaced, err
}

// StartNotes says how a start by hand differs from a scheduled one.
func StartNotes(s *v1alpha1.AgentSchedule) (notes []string) {
	if named := s.Spec.TemplateRef; named != nil {
		notes = append(notes, fmt.Sprintf(
			"This start is a request for the template %s. It is outside the schedule's history, and has a branch of its own unless the template names one.", named.Name))
	} else if author := s.Annotations[v1alpha1.CreatorAnnotation]; author != "" {
		notes = append(notes, fmt.Sprintf("The template's author is %s. A ban on self-approval holds only for you, as the creator of this start.", author))
	}
	if s.Spec.Suspend {
		notes = append(notes, "warning: the schedule stays suspended")
	}
	return notes
}
