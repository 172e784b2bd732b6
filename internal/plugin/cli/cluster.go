// Package cli holds what the plugin's commands share: the cluster and its flags, arguments, completion and exit statuses.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
)

// Cluster is the cluster that kubectl's standard flags select.
type Cluster struct {
	flags *connectionFlags
	// loader always returns the same kubeconfig, as the file may be a pipe that can be read only once.
	loader func() clientcmd.ClientConfig
	s3     client.S3Access
}

// NewCluster returns a Cluster. It reads no kubeconfig until a command asks for a client.
func NewCluster() *Cluster {
	flags := &connectionFlags{}
	return &Cluster{flags: flags, loader: sync.OnceValue(flags.loader), s3: client.S3Access{Direct: true}}
}

// NamespaceFlag returns the value of --namespace, which is empty if the flag was not given.
func (c *Cluster) NamespaceFlag() string { return c.flags.overrides.Context.Namespace }

// SetNamespace gives a new object the namespace of -n, or directs the command to the namespace that the object's manifest
// names. With neither, the object gets none, so that its manifest can be applied anywhere.
func (c *Cluster) SetNamespace(object *metav1.ObjectMeta) error {
	flag := c.NamespaceFlag()
	if flag != "" && object.Namespace != "" && flag != object.Namespace {
		return fmt.Errorf("the manifest names the namespace %q, and -n names %q; remove one of them", object.Namespace, flag)
	}
	object.Namespace = cmp.Or(flag, object.Namespace)
	c.flags.overrides.Context.Namespace = object.Namespace
	return nil
}

// Client reads the kubeconfig, and returns a client for the cluster that the flags select.
func (c *Cluster) Client() (*client.Client, error) {
	if _, err := s3spec.Endpoint(c.s3.Endpoint); c.s3.Endpoint != "" && err != nil {
		return nil, fmt.Errorf("--s3-endpoint: %w", err)
	}
	loader := c.loader()
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// Without a kubeconfig, the loader falls back to a server at localhost, which the user has not chosen.
	loaded, _ := loader.RawConfig() // ClientConfig has just read it without an error.
	given := &c.flags.overrides
	if config.Host == clientcmd.ClusterDefaults.Server && loaded.CurrentContext == "" && given.ClusterInfo.Server+given.CurrentContext+given.Context.Cluster == "" {
		return nil, errors.New("no cluster is chosen; set KUBECONFIG, or give --kubeconfig or --context")
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// The user agent becomes the field manager of each write. Flux undoes the writes of managers that begin with kubectl.
	config.UserAgent = "gatehouse-cli"
	kube, err := client.New(config, namespace)
	if err != nil {
		return nil, err
	}
	kube.S3 = c.s3
	return kube, nil
}

// AddS3Flags adds the flags of a command that reads a run's archive.
func (c *Cluster) AddS3Flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.s3.Endpoint, "s3-endpoint", "", "the `URL` at which you reach the run's S3 server, in place of spec.outputs.s3.endpoint")
	cmd.Flags().BoolVar(&c.s3.OwnKeys, "s3-own-keys", false, "read from S3 with the keys in your AWS_* variables, in place of the run's Secret")
}

// Use calls work with a client, and marks an error from work as a Failure, unless it is BadInput.
func (c *Cluster) Use(ctx context.Context, work func(context.Context, *client.Client) error) error {
	kube, err := c.Client()
	if err != nil {
		return err
	}
	err = work(ctx, kube)
	if err == nil || errors.As(err, &badInput{}) {
		return err
	}
	return Fail(err)
}

// AddFlags adds kubectl's standard flags to commands, and returns the commands.
func (c *Cluster) AddFlags(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		c.flags.addTo(cmd.Flags())
		_ = cmd.RegisterFlagCompletionFunc("namespace", c.completeFlag(namespaceNames)) // The flag exists.
		_ = cmd.RegisterFlagCompletionFunc("context", c.completeContexts)
	}
	return commands
}

// CommandLine returns a plugin command for the user to copy. It selects the same cluster as the current command.
func (c *Cluster) CommandLine(namespace string, words ...string) string {
	words = append(words, "-n", namespace)
	for _, flag := range [][2]string{{"--kubeconfig", c.flags.kubeconfig}, {"--context", c.flags.overrides.CurrentContext}} {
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
