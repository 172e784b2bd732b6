package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"gatehouse.dev/gatehouse/internal/client/kube"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
)

// cluster is the cluster that kubectl's standard flags select.
type cluster struct {
	flags *genericclioptions.ConfigFlags
	s3    kube.S3Access
}

func newCluster() *cluster {
	flags := genericclioptions.NewConfigFlags(true)
	flags.CacheDir = nil // Nothing is cached.
	return &cluster{flags: flags}
}

// client reads the kubeconfig.
func (c *cluster) client() (*kube.Client, error) {
	if _, err := s3spec.Endpoint(c.s3.Endpoint); c.s3.Endpoint != "" && err != nil {
		return nil, fmt.Errorf("--s3-endpoint: %w", err)
	}
	client, err := kube.New(c.flags)
	if err != nil {
		return nil, err
	}
	client.S3 = c.s3
	return client, nil
}

// addS3Flags is for a command that reads a run's archive.
func (c *cluster) addS3Flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.s3.Endpoint, "s3-endpoint", "", "the `URL` at which you reach the run's S3 server, in place of spec.outputs.s3.endpoint")
	cmd.Flags().BoolVar(&c.s3.OwnKeys, "s3-own-keys", false, "read from S3 with the keys in your AWS_* variables, in place of the run's Secret")
}

// use does work on the cluster. What goes wrong there is no fault of usage.
func (c *cluster) use(ctx context.Context, work func(context.Context, *kube.Client) error) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	if err := work(ctx, client); err != nil {
		return failure{err}
	}
	return nil
}

// addFlags gives the standard flags to commands, and returns them.
func (c *cluster) addFlags(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		c.flags.AddFlags(cmd.Flags())
		_ = cmd.RegisterFlagCompletionFunc("namespace", c.completeFlag(namespaceNames)) // The flag exists.
		_ = cmd.RegisterFlagCompletionFunc("context", c.completeContexts)
	}
	return commands
}

// commandLine returns a command of the plugin that reaches the same cluster and namespace.
func (c *cluster) commandLine(namespace string, words ...string) string {
	words = append(words, "-n", namespace)
	for _, flag := range [][2]string{{"--kubeconfig", *c.flags.KubeConfig}, {"--context", *c.flags.Context}} {
		if value := flag[1]; strings.ContainsFunc(value, needsQuotes) {
			words = append(words, flag[0], "'"+strings.ReplaceAll(value, "'", `'\''`)+"'")
		} else if value != "" {
			words = append(words, flag[0], value)
		}
	}
	return "kubectl gatehouse " + strings.Join(words, " ")
}

func needsQuotes(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@-", r)
}

// takes checks that a command has the words that its usage line names.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, words []string) error {
		if len(words) < least || len(words) > most || slices.Contains(words, "") {
			return fmt.Errorf("%s was given %q; the usage is: %s %s", cmd.Name(), words, cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

// resource is a kind of object, as kubectl -o name writes it.
type resource string

const (
	runResource      resource = "agentrun"
	batchResource    resource = "agentbatch"
	approvalResource resource = "approval"
)

func (r resource) qualify(name string) string { return string(r) + ".gatehouse.dev/" + name }

// name reads NAME or RESOURCE/NAME.
func (r resource) name(word string) string {
	return strings.TrimPrefix(strings.TrimPrefix(word, r.qualify("")), string(r)+"/")
}
