package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

const formatName terminal.Format = "name"

// ObjectFormat is the value of --output for a command that prints objects of a cluster.
type ObjectFormat struct{ terminal.Format }

// AddFlag adds --output, which takes json, yaml or name.
func (f *ObjectFormat) AddFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().VarP(f, "output", "o", usage)
	CompleteChoices(cmd, "output", string(terminal.FormatJSON), string(terminal.FormatYAML), string(formatName))
}

// Set implements pflag.Value.
func (f *ObjectFormat) Set(value string) error {
	if err := f.Format.Set(value); err != nil && f.Format != formatName {
		return errors.New("use json, yaml or name")
	}
	return nil
}

// PrintableRun returns a run as kubectl get prints it.
func PrintableRun(run v1alpha1.AgentRun) v1alpha1.AgentRun {
	run.APIVersion, run.Kind, run.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.AgentRunKind, nil
	return run
}

// PrintableRequest returns a request as kubectl get prints it.
func PrintableRequest(r v1alpha1.AgentRequest) v1alpha1.AgentRequest {
	r.APIVersion, r.Kind, r.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.AgentRequestKind, nil
	return r
}

// PrintableBatch returns a batch as kubectl get prints it.
func PrintableBatch(b v1alpha1.AgentBatch) v1alpha1.AgentBatch {
	b.APIVersion, b.Kind, b.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.AgentBatchKind, nil
	return b
}

// PrintableApproval returns an Approval as kubectl get prints it.
func PrintableApproval(a v1alpha1.Approval) v1alpha1.Approval {
	a.APIVersion, a.Kind, a.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.ApprovalKind, nil
	return a
}

// AddFormatFlag adds --output, which takes json or yaml.
func AddFormatFlag(cmd *cobra.Command, f *terminal.Format) {
	cmd.Flags().VarP(f, "output", "o", "print json or yaml instead of text")
	CompleteChoices(cmd, "output", string(terminal.FormatJSON), string(terminal.FormatYAML))
}
