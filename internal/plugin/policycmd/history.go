package policycmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// history is the past runs that replay and suggest read, and the policies that they are given.
type history struct {
	terminal.Streams
	cluster  *cli.Cluster
	files    policyFiles
	selector string
	journals []string
	deps     string

	// kube is nil if the runs come from files.
	kube *client.Client
	// unread counts the runs whose archive could not be read.
	unread int
}

func (h *history) addFlags(cmd *cobra.Command) {
	h.files.addFlag(cmd)
	cmd.Flags().StringVarP(&h.selector, "selector", "l", "", "read only the runs with these labels, such as team=web")
	cmd.Flags().StringArrayVar(&h.journals, "journal", nil, "read this `FILE` in place of the cluster: a journal, a run's archive, a directory of those, or - for standard input; more may follow")
	cmd.Flags().StringVar(&h.deps, "deps", "", "with --journal, a JSON or YAML file with the deps that the runs started with")
	h.cluster.AddS3Flags(cmd)
}

// open checks the flags, and connects to the cluster if the runs are there. The words are further journals, as a shell's glob
// leaves them.
func (h *history) open(cmd *cobra.Command, words []string) (err error) {
	if len(h.journals) == 0 && len(words) > 0 {
		return fmt.Errorf("%s takes no argument %q; choose runs with -l, or put --journal before files", cmd.Name(), words[0])
	}
	h.journals = append(h.journals, words...)
	inputs := slices.Concat([]string(h.files), h.journals, []string{h.deps})
	if first := slices.Index(inputs, manifest.Stdin); first >= 0 && slices.Contains(inputs[first+1:], manifest.Stdin) {
		return errors.New("standard input can hold only one of the policies, the journal and the deps; name files for the others")
	}
	if len(h.journals) > 0 {
		for _, flag := range []string{"selector", "namespace", "s3-endpoint", "s3-own-keys"} {
			if cmd.Flags().Changed(flag) {
				return fmt.Errorf("--%s is for runs in a cluster, and --journal reads files; give only one of them", flag)
			}
		}
		return nil
	}
	if h.deps != "" {
		return errors.New("--deps is for --journal; a run in the cluster has its own deps")
	}
	if _, err := labels.Parse(h.selector); err != nil {
		return fmt.Errorf("-l is no label selector, such as team=web: %w", err)
	}
	if h.kube, err = h.cluster.Client(); err != nil {
		return fmt.Errorf("%w; to read files in place of a cluster, give --journal", err)
	}
	return nil
}

// read gives visit each recorded call.
func (h *history) read(ctx context.Context, visit func(*recorded.Call) error) (recorded.Totals, error) {
	var stopped error
	reader := &recorded.Reader{Visit: func(c *recorded.Call) error {
		stopped = ctx.Err()
		if stopped == nil {
			stopped = visit(c)
		}
		return stopped
	}}
	if h.kube == nil {
		err := h.readFiles(reader)
		return reader.Totals, err
	}
	err := h.kube.EachFinishedRun(ctx, h.selector, func(run *v1alpha1.AgentRun) error {
		// One bad archive does not hide what the others have to say.
		if err := reader.ReadRun(ctx, h.kube, run); err != nil && stopped == nil && ctx.Err() == nil {
			h.unread++
			reader.NoteGap(run.Name, err.Error())
		}
		return errors.Join(stopped, ctx.Err())
	})
	if err != nil {
		return reader.Totals, cli.Fail(err)
	}
	return reader.Totals, nil
}

func (h *history) readFiles(reader *recorded.Reader) error {
	var deps map[string]any
	if h.deps != "" {
		raw, err := manifest.ReadObject(h.deps, h.In)
		if err == nil {
			deps, err = tool.ParseArgs(raw)
		}
		if err != nil {
			return fmt.Errorf("reading --deps: %w", err)
		}
	}
	files, err := journalFiles(h.journals)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := readJournal(reader, file, h.In, deps); err != nil {
			return err
		}
	}
	return nil
}

// unreadError is nil if every archive was read.
func (h *history) unreadError() error {
	if h.unread == 0 {
		return nil
	}
	return cli.Fail(fmt.Errorf("the archives of %s could not be read; mend the cause above, or leave those runs out with -l", recorded.Count(h.unread, "run")))
}

// guardrails splits the ClusterToolPolicies into those that bind the runs, and the names of those that do not.
func (h *history) guardrails(ctx context.Context, filed []filedPolicy) (active []*policy.Policy, inactive []string) {
	for _, p := range filed {
		switch {
		case !p.Cluster:
		case p.Audit:
			h.Notef("warning: %s is in Audit, so it changes no verdict\n", p.Name)
			inactive = append(inactive, p.Name)
		case h.selects(ctx, p):
			active = append(active, p.Policy)
		default:
			inactive = append(inactive, p.Name)
		}
	}
	return active, inactive
}

// selects reports whether a guardrail applies to the runs' namespace. In doubt it does, as for check.
func (h *history) selects(ctx context.Context, p filedPolicy) bool {
	if selector := gjson.GetBytes(p.source.JSON, "spec.namespaceSelector"); len(selector.Map()) == 0 {
		return true
	}
	why := "a journal does not have the labels of its namespace"
	if h.kube != nil {
		namespace, err := h.kube.NamespaceLabels(ctx)
		if err == nil {
			return policy.Selects(p.source.JSON, namespace)
		}
		why = "the namespace cannot be read: " + terminal.OneLine(err.Error())
	}
	h.Notef("warning: %s is applied despite its namespaceSelector, as %s; leave it out if it did not bind these runs\n", p.Name, why)
	return true
}

// loadOnce reads the policies, and refuses two of one name.
func (h *history) loadOnce() ([]filedPolicy, error) {
	filed, err := h.files.load(h.Streams, admit)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, p := range filed {
		if other, isRepeated := files[p.Name]; isRepeated {
			return nil, fmt.Errorf("%s is in both %s and %s; give only one of them", p.Name, terminal.OneLine(other), terminal.OneLine(p.file))
		}
		files[p.Name] = p.file
	}
	return filed, nil
}
