package runcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// runTemplate is the run command with --template.
func (c *runCommand) runTemplate(cmd *cobra.Command) error {
	request, texts, err := c.spec.buildRequest(cmd, c.In)
	if err != nil {
		return err
	}
	if err := c.cluster.SetNamespace(&request.ObjectMeta); err != nil {
		return err
	}
	named := c.spec.name != ""
	return c.cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
		template, err := kube.Template(ctx, request.Spec.TemplateRef.Name)
		if err == nil {
			request.Spec.Parameters, err = template.RequestParameters(texts)
		}
		if err == nil {
			return c.startRequest(ctx, kube, request, named)
		}
		if named && c.dryRun != cli.DryRunClient {
			// The template may have been changed or deleted since the first delivery.
			if earlier, findErr := kube.EarlierRequest(ctx, request); findErr == nil {
				c.Notef("warning: the request keeps its own parameters; these would now be refused: %s\n", terminal.OneLine(err.Error()))
				return c.showRequest(ctx, kube, earlier, true)
			}
		}
		return cli.ExplainTemplate(err)
	})
}

// startRequest is start for a request. With once, an earlier request of the same name takes its place.
func (c *runCommand) startRequest(ctx context.Context, kube *client.Client, request *v1alpha1.AgentRequest, once bool) (err error) {
	if c.dryRun == cli.DryRunClient {
		return c.printRequest(request, false)
	}
	kube.Warn = c.Warn
	var stored *v1alpha1.AgentRequest
	var existed bool
	if dryRun := c.dryRun == cli.DryRunServer; once {
		stored, existed, err = kube.CreateRequestOnce(ctx, request, dryRun)
	} else {
		stored, err = kube.CreateRequest(ctx, request, dryRun)
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%w; to start another run, give a --name", err)
	case err != nil:
		return err
	case existed && !client.SameInput(stored, request) && request.Spec.ContinueFrom != nil:
		c.Notef("warning: the request %s has another message, and yours is not used; to send it, give another --name\n", stored.Name)
	case existed && !client.SameInput(stored, request):
		c.Notef("warning: the request %s has other parameters, and yours are not used; to run them, give another --name\n", stored.Name)
	}
	return c.showRequest(ctx, kube, stored, existed)
}

// showRequest follows a stored request, unless a flag says otherwise.
func (c *runCommand) showRequest(ctx context.Context, kube *client.Client, request *v1alpha1.AgentRequest, existed bool) error {
	name := cli.RequestResource.Qualify(request.Name)
	if existed {
		creator := cmp.Or(request.Annotations[v1alpha1.CreatorAnnotation], "an unknown user")
		c.Notef("%s exists, created by %s, so nothing new was started\n", name, terminal.OneLine(creator))
	}
	if c.detach || c.dryRun == cli.DryRunServer {
		return c.printRequest(request, existed)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if !existed {
		c.Notef("%s created\n", name)
	}
	settled, err := cli.AwaitRun(ctx, c.Streams, kube, request)
	var run *v1alpha1.AgentRun
	if err == nil {
		run, err = kube.RunOf(ctx, settled)
	}
	switch {
	case errors.As(err, &client.NoRunError{}):
		return c.finishWithoutRun(settled, err)
	case errors.Is(err, client.ErrRequestDeleted):
		return err
	case err != nil:
		return c.detached(ctx, request.Namespace, "request/"+request.Name, err)
	case run.Name != request.Name:
		c.Notef("Its run is %s, as another run has the request's name.\n", run.Name)
	}
	return c.follow(ctx, kube, client.Work{Run: run, Request: settled})
}

// finishWithoutRun prints what a request has kept of its result. noRun says why it has no run.
func (c *runCommand) finishWithoutRun(request *v1alpha1.AgentRequest, noRun error) error {
	if request.Status.Phase == v1alpha1.RunSucceeded {
		c.Notef("The request has succeeded. Its run was deleted, so there is no transcript.\n")
		noRun = nil
	}
	if pr := request.Status.PullRequest; pr != nil && pr.URL != "" {
		c.Notef("Its pull request is %s\n", terminal.OneLine(pr.URL))
	}
	if c.output.Format != "" {
		return errors.Join(noRun, c.printRequest(request, true))
	}
	return errors.Join(noRun, c.printAnswer(request.Status.Output))
}

func (c *runCommand) printRequest(request *v1alpha1.AgentRequest, existed bool) error {
	plain := cli.RequestResource.Qualify(request.Name)
	if c.dryRun != cli.DryRunNone && c.output.Format == "" && !existed {
		plain += " created (dry run)"
	}
	return c.PrintAs(c.output.Format, cli.PrintableRequest(*request), plain+"\n")
}

// withResult returns a request with the result of its run, which the manager may not have copied yet.
func withResult(request *v1alpha1.AgentRequest, run *v1alpha1.AgentRun) *v1alpha1.AgentRequest {
	request = request.DeepCopy()
	to, from := &request.Status, &run.Status
	if !to.Phase.Final() {
		to.Phase, to.Conditions, to.PendingApproval, to.CompletionTime = from.Phase, from.Conditions, "", from.CompletionTime
		to.Output, to.Result, to.PullRequest, to.Usage = from.Output, from.Result, from.PullRequest, from.Usage
	}
	return request
}

// templateOf returns the name of the template behind a request.
func templateOf(found client.Work) string {
	if name := found.Request.Spec.TemplateRef.Name; name != "" || found.Run == nil {
		return name
	}
	return found.Run.Labels[v1alpha1.TemplateLabel]
}

// namePrefix returns the start of a random name for the work of a template.
func namePrefix(template string) string {
	const room = 57 // 63, less the dash and five random characters
	return strings.TrimRight(template[:min(len(template), room)], "-.") + "-"
}
