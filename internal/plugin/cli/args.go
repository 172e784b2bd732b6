package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ArgCount checks that a command has from least to most arguments, none of them empty.
func ArgCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, words []string) error {
		if len(words) < least || len(words) > most || slices.Contains(words, "") {
			return fmt.Errorf("%s was given %q; the usage is: %s %s", cmd.Name(), words, cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

// Resource is the singular name of one of Gatehouse's resources.
type Resource string

// The resources that commands take by name.
const (
	RunResource      Resource = "agentrun"
	RequestResource  Resource = "agentrequest"
	TemplateResource Resource = "agenttemplate"
	BatchResource    Resource = "agentbatch"
	ScheduleResource Resource = "agentschedule"
	ApprovalResource Resource = "approval"
)

// Qualify returns a name as kubectl -o name prints it.
func (r Resource) Qualify(name string) string { return string(r) + ".gatehouse.dev/" + name }

// Name returns the name in an argument of the form NAME or RESOURCE/NAME.
func (r Resource) Name(word string) string {
	return strings.TrimPrefix(strings.TrimPrefix(word, r.Qualify("")), string(r)+"/")
}

// BatchKinds are the accepted spellings of KIND in KIND/NAME for a batch: the plugin's own, and kubectl's.
var BatchKinds = []string{"batch", "batches", "abatch", "agentbatch", "agentbatches"}

// ParseBatchName parses NAME or KIND/NAME, and reports whether KIND was given and is one of BatchKinds.
func ParseBatchName(word string) (name string, isBatch bool) { return parseName(word, BatchKinds) }

func parseName(word string, kinds []string) (name string, isOfKind bool) {
	kind, name, hasKind := strings.Cut(word, "/")
	if !hasKind || !slices.Contains(kinds, strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group)) {
		return word, false
	}
	return name, true
}

// The values of --dry-run.
const (
	DryRunNone   = "none"
	DryRunClient = "client"
	DryRunServer = "server"
)

// CheckDryRun validates the value of --dry-run.
func CheckDryRun(value string) error {
	if value != DryRunNone && value != DryRunClient && value != DryRunServer {
		return fmt.Errorf("--dry-run is %q; use client, server or none", value)
	}
	return nil
}
