// Package plugin implements kubectl gatehouse. It assembles the commands, which are in the packages
// below it, and turns their errors into exit statuses. Only a command that needs a cluster reads a kubeconfig.
package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"gatehouse.dev/gatehouse/internal/plugin/approvalcmd"
	"gatehouse.dev/gatehouse/internal/plugin/auditcmd"
	"gatehouse.dev/gatehouse/internal/plugin/batchcmd"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/doctor"
	"gatehouse.dev/gatehouse/internal/plugin/outputcmd"
	"gatehouse.dev/gatehouse/internal/plugin/policycmd"
	"gatehouse.dev/gatehouse/internal/plugin/runcmd"
	"gatehouse.dev/gatehouse/internal/plugin/schedulecmd"
	"gatehouse.dev/gatehouse/internal/plugin/templatecmd"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/plugin/uicmd"
)

// The exit statuses other than 0.
const (
	exitFailed   = 1
	exitBadInput = 2
	exitDetached = 130
)

// Run runs the command in args, and returns its exit status.
func Run(ctx context.Context, args []string, ioStreams genericiooptions.IOStreams) int {
	streams := terminal.Streams{IOStreams: ioStreams}
	root := newRoot(streams)
	if cli.CalledToComplete() {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	// Given nil, cobra would read the process's own arguments.
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, cli.ErrDetached) {
		return exitDetached
	}
	streams.Notef("error: %v\n", err)
	if errors.As(err, &cli.Failure{}) || errors.Is(err, terminal.ErrOutput) {
		return exitFailed
	}
	return exitBadInput
}

func newRoot(streams terminal.Streams) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-gatehouse",
		Short:         "Work with Gatehouse, which runs LLM agents under a policy",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl gatehouse"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	cluster := cli.NewCluster()
	addGroup(root, "Run commands:", cluster.AddFlags(
		runcmd.NewRun(streams, cluster), templatecmd.NewTemplates(streams, cluster), runcmd.NewContinue(streams, cluster), runcmd.NewRerun(streams, cluster),
		outputcmd.NewLogs(streams, cluster), outputcmd.NewCp(streams, cluster),
		runcmd.NewSuspend(streams, cluster), runcmd.NewResume(streams, cluster), runcmd.NewCancel(streams, cluster))...)
	addGroup(root, "Batch and schedule commands:", batchcmd.NewBatch(streams, cluster), schedulecmd.NewSchedule(streams, cluster))
	addGroup(root, "Approval commands:", cluster.AddFlags(
		approvalcmd.NewApprovals(streams, cluster), approvalcmd.NewReview(streams, cluster), approvalcmd.NewApprove(streams, cluster), approvalcmd.NewReject(streams, cluster),
		approvalcmd.NewAnswer(streams, cluster), auditcmd.NewAudit(streams, cluster))...)
	addGroup(root, "Cluster commands:", cluster.AddFlags(uicmd.NewUI(streams, cluster), doctor.NewCommand(streams, cluster))...)
	addGroup(root, "Policy commands, which need no cluster:", policycmd.NewCheck(streams), policycmd.NewTest(streams), policycmd.NewCall(streams))
	addGroup(root, "Policy commands that read past runs:", cluster.AddFlags(policycmd.NewReplay(streams, cluster), policycmd.NewSuggest(streams, cluster))...)
	root.AddCommand(newVersion(streams))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
