// Package plugin implements kubectl gatehouse. Each command has a file with its options, its constructor
// and its run method. Only a command that needs a cluster reads a kubeconfig.
package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// The exit statuses other than 0.
const (
	exitFailed   = 1
	exitBadInput = 2
	exitDetached = 130
)

// failure is the error of a command that was given what it needs, and yet did not succeed.
// Any other error is one of usage or of a policy.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// errDetached ends a command that a person interrupted, and that has said so.
var errDetached = errors.New("detached")

// Run runs the command in args, and returns its exit status.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	term := console{streams}
	root := newRoot(term)
	if calledToComplete() {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	// Given nil, cobra would read the process's own arguments.
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, errDetached) {
		return exitDetached
	}
	term.notef("error: %v\n", err)
	if errors.As(err, &failure{}) {
		return exitFailed
	}
	return exitBadInput
}

func newRoot(term console) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-gatehouse",
		Short:         "Work with Gatehouse, which runs LLM agents under a policy",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl gatehouse"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(term.In)
	root.SetOut(term.Out)
	root.SetErr(term.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	cluster := newCluster()
	addGroup(root, "Run commands:", cluster.addFlags(
		newRun(term, cluster), newLogs(term, cluster), newCp(term, cluster),
		newSuspend(term, cluster), newResume(term, cluster), newCancel(term, cluster))...)
	addGroup(root, "Batch commands:", newBatch(term, cluster))
	addGroup(root, "Approval commands:", cluster.addFlags(
		newApprovals(term, cluster), newReview(term, cluster), newApprove(term, cluster), newReject(term, cluster))...)
	addGroup(root, "Cluster commands:", cluster.addFlags(newDoctor(term, cluster))...)
	addGroup(root, "Policy commands, which need no cluster:", newCheck(term), newTest(term), newCall(term))
	root.AddCommand(newVersion(term))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
