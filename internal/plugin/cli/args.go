package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ArgCount checks that a command has the words that its usage line names.
func ArgCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, words []string) error {
		if len(words) < least || len(words) > most || slices.Contains(words, "") {
			return fmt.Errorf("%s was given %q; the usage is: %s %s", cmd.Name(), words, cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

// Resource is a kind of object, as kubectl -o name writes it.
type Resource string

const (
	RunResource      Resource = "agentrun"
	BatchResource    Resource = "agentbatch"
	ApprovalResource Resource = "approval"
)

func (r Resource) Qualify(name string) string { return string(r) + ".gatehouse.dev/" + name }

// name reads NAME or RESOURCE/NAME.
func (r Resource) Name(word string) string {
	return strings.TrimPrefix(strings.TrimPrefix(word, r.Qualify("")), string(r)+"/")
}

// BatchKinds are the words for a batch that kubectl takes before a slash, and the plugin's own.
var BatchKinds = []string{"batch", "batches", "abatch", "agentbatch", "agentbatches"}

// ParseBatchName reads NAME or KIND/NAME, and reports whether the word says that it is a batch.
func ParseBatchName(word string) (name string, isBatch bool) {
	kind, name, hasKind := strings.Cut(word, "/")
	if !hasKind || !slices.Contains(BatchKinds, strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group)) {
		return word, false
	}
	return name, true
}

// CheckName checks the --name of a run or a batch, which becomes the value of a label.
func CheckName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > validation.LabelValueMaxLength {
		return fmt.Errorf(`--name is %q; use up to 63 lower-case letters, digits, "-" and "."`, name)
	}
	return nil
}

// The values of --dry-run.
const (
	DryRunNone   = "none"
	DryRunClient = "client"
	DryRunServer = "server"
)

func CheckDryRun(value string) error {
	if value != DryRunNone && value != DryRunClient && value != DryRunServer {
		return fmt.Errorf("--dry-run is %q; use client, server or none", value)
	}
	return nil
}
