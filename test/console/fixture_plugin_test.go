package console_test

import (
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"gatehouse.dev/gatehouse/internal/plugin"
)

// writeKubeconfig writes a kubeconfig for a user whose context has the spec's namespace.
func writeKubeconfig(user *clientcmdapi.AuthInfo) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"test": {Server: adminConfig.Host, CertificateAuthorityData: adminConfig.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": user},
		Contexts:  map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test", Namespace: namespace}}, CurrentContext: "test",
	}, path)).To(Succeed())
	return path
}

func adminKubeconfig() string {
	GinkgoHelper()
	return writeKubeconfig(&clientcmdapi.AuthInfo{ClientCertificateData: adminConfig.CertData, ClientKeyData: adminConfig.KeyData})
}

// runPlugin returns what a command of the plugin prints, for comparison with a page.
func runPlugin(stdin string, args ...string) string {
	GinkgoHelper()
	var out strings.Builder
	Expect(plugin.Run(ctx, args, genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: GinkgoWriter})).To(BeZero())
	return out.String()
}
