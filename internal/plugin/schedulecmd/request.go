package schedulecmd

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
)

// runTemplate starts a schedule that names a template. It makes a request, as the user may be unable to read the template's Secrets.
func (c *runCommand) runTemplate(ctx context.Context, kube *client.Client, s *v1alpha1.AgentSchedule) (err error) {
	request := &v1alpha1.AgentRequest{
		// The label makes the run unattended, as the schedule's own are.
		ObjectMeta: metav1.ObjectMeta{Name: s.Name + "-now-" + rand.String(5), Namespace: s.Namespace, Labels: map[string]string{v1alpha1.ScheduleLabel: s.Name}},
		Spec:       v1alpha1.AgentRequestSpec{TemplateRef: *s.Spec.TemplateRef, Parameters: s.Spec.Parameters},
	}
	if c.dryRun != cli.DryRunClient {
		kube.Warn = c.Warn
		var replaced []string
		request, replaced, err = kube.StartRequest(ctx, s, request, c.dryRun == cli.DryRunServer)
		c.noteReplaced(replaced)
		if err != nil {
			return err
		}
	}
	c.Notef("This start is a request for the template %s. It is outside the schedule's history, and has a branch of its own unless the template names one.\n", s.Spec.TemplateRef.Name)
	c.warnIfSuspended(s)
	return c.PrintAs(c.output.Format, cli.PrintableRequest(*request), cli.RequestResource.Qualify(request.Name)+c.lineEnd())
}
