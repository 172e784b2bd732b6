package runcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var (
	// inheritedFlags are the flags of run that replace what a follow-up would copy from the earlier run.
	inheritedFlags = []string{"model", "fallback-model", "price", "policy", "instructions", "deps", "max-turns", "max-tokens", "max-active-time", "max-cost"}
	// plainFlags mean the same as they do for run.
	plainFlags = []string{
		"base-url", "api", "api-key-secret", "reasoning-effort", "context-window", "max-output-tokens", "temperature", "file", "unattended", "ttl",
	}
	defaultInUsage = regexp.MustCompile(` \((default|required).*$`)
)

type continueCommand struct{ runCommand }

// NewContinue returns the continue command.
func NewContinue(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &continueCommand{runCommand{Streams: streams, cluster: cluster}}
	cmd := &cobra.Command{
		Use:   `continue RUN "MESSAGE"`,
		Short: "Ask a run that has ended for more, and follow the new run",
		Long: `Start a run from the conversation and the files of one that has ended, and follow it as the command run does.
The message - is read from standard input.

The new run has the earlier one's settings, except those that a flag gives. It works under the policy as it is now, has its
own limits and approvals, and adds to the same pull request.

A request, or its run, is continued by a new request. Its settings are the template's, so the flags that change them are refused.`,
		Example: `  kubectl gatehouse continue fix "Add a test for the empty list"
  kubectl gatehouse continue fix-2 - --max-turns 20 < review.txt`,
		Args:              cli.ArgCount(2, 2),
		ValidArgsFunction: cluster.CompleteName(cli.RunNames),
		RunE: func(cmd *cobra.Command, words []string) error {
			if _, isBatch := cli.ParseBatchName(words[0]); isBatch {
				return errors.New("continue takes one run; name the run of one of the batch's items")
			}
			run, err := c.build(cmd, words[1])
			if err != nil {
				return err
			}
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				found, err := c.findEnded(ctx, kube, words[0])
				if err != nil {
					return err
				}
				if found.Request != nil {
					return c.continueRequest(ctx, cmd, kube, found, run)
				}
				return c.continueRun(ctx, kube, found.Run, run)
			})
		},
	}
	ofRun := &cobra.Command{}
	c.spec.AddFlags(ofRun, "run")
	for _, name := range inheritedFlags {
		flag := ofRun.Flags().Lookup(name)
		flag.Usage = defaultInUsage.ReplaceAllString(flag.Usage, "") + " (default: the earlier run's)"
		cmd.Flags().AddFlag(flag)
	}
	for _, name := range plainFlags {
		cmd.Flags().AddFlag(ofRun.Flags().Lookup(name))
	}
	cmd.Flags().StringVar(&c.spec.name, "name", "", "the name of the new run (default: RUN-2, then RUN-3)")
	c.addStartFlags(cmd, "create nothing: client only reads, and server has the run admitted")
	return cmd
}

// build returns a run with the message and the flags. Without --model, the run's model has no name. It needs no cluster.
func (c *continueCommand) build(cmd *cobra.Command, message string) (*v1alpha1.AgentRun, error) {
	if err := cmp.Or(cli.CheckDryRun(c.dryRun), cli.CheckName(cmp.Or(c.spec.name, "default")), c.spec.checkStdin([]string{message})); err != nil {
		return nil, err
	}
	model := c.spec.models.first
	if model.name == "" && model != (modelChoice{}) {
		return nil, errors.New("a model's options go with --model, which replaces the earlier run's whole model; add --model")
	}
	run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: c.spec.name}}
	run.Spec.ContinueFrom = &v1alpha1.ContinueFrom{}
	return run, c.spec.apply(cmd, c.Streams, []string{message}, &run.Spec)
}

// continueRequest takes the name, the message and the TTL from run.
func (c *continueCommand) continueRequest(ctx context.Context, cmd *cobra.Command, kube *client.Client, found client.Work, run *v1alpha1.AgentRun) error {
	if err := c.spec.refuseFixed(cmd, templateOf(found)); err != nil {
		return cli.BadInput(err)
	}
	earlier, named := found.Request, cmd.Flags().Changed("name")
	if err := cli.CheckName(run.Name); named && err != nil {
		return cli.BadInput(err)
	}
	request := client.FollowUpRequest(earlier, run.Name, run.Spec.Prompt)
	request.Spec.TTLSecondsAfterFinished = run.Spec.TTLSecondsAfterFinished
	return c.adviseOnTakenName(c.startRequest(ctx, kube, request, named), request.Name)
}

func (c *continueCommand) continueRun(ctx context.Context, kube *client.Client, earlier, run *v1alpha1.AgentRun) error {
	if batch := earlier.Labels[v1alpha1.BatchLabel]; batch != "" {
		c.Notef("warning: the new run is outside the batch %s, whose results and limits do not include it\n", batch)
	}
	client.MakeFollowUp(run, earlier)
	if c.dryRun == cli.DryRunClient {
		return c.printRun(run)
	}
	return c.adviseOnTakenName(c.start(ctx, kube, run), run.Name)
}

func (c *continueCommand) adviseOnTakenName(err error, name string) error {
	if apierrors.IsAlreadyExists(err) && c.spec.name == "" {
		return fmt.Errorf("%w, or continue %s, if that is the latest follow-up", err, name)
	}
	return err
}
