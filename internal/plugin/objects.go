package plugin

import (
	"errors"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const formatName format = "name"

// objectFormat is the value of --output for a command that prints objects of a cluster.
type objectFormat struct{ format }

func (f *objectFormat) addFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().VarP(f, "output", "o", usage)
	completeChoices(cmd, "output", string(formatJSON), string(formatYAML), string(formatName))
}

func (f *objectFormat) Set(value string) error {
	if f.format.Set(value) != nil && f.format != formatName {
		return errors.New("use json, yaml or name")
	}
	return nil
}

// printableRun returns a run as kubectl get prints it.
func printableRun(run v1alpha1.AgentRun) v1alpha1.AgentRun {
	run.APIVersion, run.Kind, run.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.AgentRunKind, nil
	return run
}

// printableBatch returns a batch as kubectl get prints it.
func printableBatch(b v1alpha1.AgentBatch) v1alpha1.AgentBatch {
	b.APIVersion, b.Kind, b.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.AgentBatchKind, nil
	return b
}

// printableApproval returns an Approval as kubectl get prints it.
func printableApproval(a v1alpha1.Approval) v1alpha1.Approval {
	a.APIVersion, a.Kind, a.ManagedFields = v1alpha1.GroupVersion.String(), v1alpha1.ApprovalKind, nil
	return a
}
