package cli

import "k8s.io/client-go/tools/clientcmd"

// Loader returns the kubeconfig that the flags select.
func (c *Cluster) Loader() clientcmd.ClientConfig { return c.loader() }
