package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"gatehouse.dev/gatehouse/internal/kube"
)

// cluster is the cluster that kubectl's standard flags select.
type cluster struct {
	flags *genericclioptions.ConfigFlags
}

func newCluster() *cluster {
	flags := genericclioptions.NewConfigFlags(true)
	flags.CacheDir = nil // Nothing is cached.
	return &cluster{flags: flags}
}

// client reads the kubeconfig.
func (c *cluster) client() (*kube.Client, error) { return kube.New(c.flags) }

// addFlags gives the standard flags to commands, and returns them.
func (c *cluster) addFlags(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		c.flags.AddFlags(cmd.Flags())
	}
	return commands
}
