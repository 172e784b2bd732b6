package cli

import (
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// connectionFlags are kubectl's flags that choose a cluster and a user. The plugin caches nothing, so it has no --cache-dir.
// cli-runtime's ConfigFlags has the same flags, but would link kustomize and every API group. A test compares the two.
type connectionFlags struct {
	kubeconfig string
	userExtras []string
	overrides  clientcmd.ConfigOverrides
}

func (f *connectionFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Path to the kubeconfig file to use for CLI requests.")
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "The name of the kubeconfig context to use")
	flags.StringVar(&f.overrides.Timeout, "request-timeout", "0", "The length of time to wait before giving up on a single server request. "+
		"Non-zero values should contain a corresponding time unit (e.g. 1s, 2m, 3h). A value of zero means don't timeout requests.")

	context := &f.overrides.Context
	flags.StringVar(&context.Cluster, "cluster", "", "The name of the kubeconfig cluster to use")
	flags.StringVar(&context.AuthInfo, "user", "", "The name of the kubeconfig user to use")
	flags.StringVarP(&context.Namespace, "namespace", "n", "", "If present, the namespace scope for this CLI request")

	user := &f.overrides.AuthInfo
	flags.StringVar(&user.ClientCertificate, "client-certificate", "", "Path to a client certificate file for TLS")
	flags.StringVar(&user.ClientKey, "client-key", "", "Path to a client key file for TLS")
	flags.StringVar(&user.Token, "token", "", "Bearer token for authentication to the API server")
	flags.StringVar(&user.Impersonate, "as", "", "Username to impersonate for the operation. User could be a regular user or a service account in a namespace.")
	flags.StringVar(&user.ImpersonateUID, "as-uid", "", "UID to impersonate for the operation.")
	flags.StringArrayVar(&user.ImpersonateGroups, "as-group", nil, "Group to impersonate for the operation, this flag can be repeated to specify multiple groups.")
	flags.StringArrayVar(&f.userExtras, "as-user-extra", nil, "User extras to impersonate for the operation, this flag can be repeated to specify multiple values for the same key.")

	cluster := &f.overrides.ClusterInfo
	flags.StringVarP(&cluster.Server, "server", "s", "", "The address and port of the Kubernetes API server")
	flags.StringVar(&cluster.TLSServerName, "tls-server-name", "", "Server name to use for server certificate validation. If it is not provided, the hostname used to contact the server is used")
	flags.BoolVar(&cluster.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "If true, the server's certificate will not be checked for validity. This will make your HTTPS connections insecure")
	flags.StringVar(&cluster.CertificateAuthority, "certificate-authority", "", "Path to a cert file for the certificate authority")
	flags.BoolVar(&cluster.DisableCompression, "disable-compression", false, "If true, opt-out of response compression for all requests to the server")
	flags.StringVar(&cluster.ProxyURL, "proxy-url", "", "Proxy URL to use for requests to the API server")
}

// loader returns the kubeconfig, overridden by the flags' present values.
func (f *connectionFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	// This lets the loader tell that nothing is configured, and then use a pod's own service account.
	rules.DefaultClientConfig = &clientcmd.DefaultClientConfig

	overrides := f.overrides
	overrides.ClusterDefaults = clientcmd.ClusterDefaults
	extras := map[string][]string{}
	for _, extra := range f.userExtras {
		if key, value, ok := strings.Cut(extra, "="); ok {
			extras[key] = append(extras[key], value)
		}
	}
	if len(extras) > 0 {
		overrides.AuthInfo.ImpersonateUserExtra = extras
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
}
