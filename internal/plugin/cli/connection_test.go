package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"gatehouse.dev/gatehouse/internal/plugin/cli"
)

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "CLI")
}

const kubeconfig = `
current-context: a
contexts:
- {name: a, context: {cluster: a, user: a, namespace: team}}
- {name: b, context: {cluster: b, user: b}}
clusters:
- {name: a, cluster: {server: "https://a.invalid", certificate-authority-data: Y2E=}}
- {name: b, cluster: {server: "https://b.invalid"}}
users:
- {name: a, user: {token: stored, as: ann, as-groups: [stored], as-user-extra: {stored: [x]}}}
- {name: b, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: login, interactiveMode: IfAvailable}}}
`

// connection is all that a loader gives, in a form that can be compared.
type connection struct {
	Config                  *rest.Config
	Namespace, Proxy, Error string
}

func connectionOf(loader clientcmd.ClientConfig) connection {
	config, err := loader.ClientConfig()
	if err != nil {
		return connection{Error: err.Error()}
	}
	c := connection{Config: config}
	c.Namespace, _, err = loader.Namespace()
	Expect(err).To(Succeed())
	if config.Proxy != nil {
		proxy, err := config.Proxy(&http.Request{})
		Expect(err).To(Succeed())
		c.Proxy, config.Proxy = fmt.Sprint(proxy), nil
	}
	return c
}

var _ = Describe("The connection flags", func() {
	var (
		ours                   *cli.Cluster
		kubectl                *genericclioptions.ConfigFlags
		ourFlags, kubectlFlags *pflag.FlagSet
	)

	BeforeEach(func() {
		ours, kubectl = cli.NewCluster(), genericclioptions.NewConfigFlags(true)
		kubectl.CacheDir = nil
		ourFlags, kubectlFlags = ours.AddFlags(&cobra.Command{})[0].Flags(), pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
		kubectl.AddFlags(kubectlFlags)

		GinkgoT().Chdir(GinkgoT().TempDir())
		GinkgoT().Setenv("KUBECONFIG", "config")
		for name, content := range map[string]string{"config": kubeconfig, "empty": "", "ca": "", "cert": "", "key": ""} {
			Expect(os.WriteFile(name, []byte(content), 0o600)).To(Succeed())
		}
	})

	It("have kubectl's names, defaults and help", func() {
		Expect(ourFlags.FlagUsages()).To(Equal(kubectlFlags.FlagUsages()))
	})

	DescribeTable("choose the connection that kubectl would", func(line string, works bool) {
		Expect(ourFlags.Parse(strings.Fields(line))).To(Succeed())
		Expect(kubectlFlags.Parse(strings.Fields(line))).To(Succeed())
		got := connectionOf(ours.Loader())
		Expect(got).To(Equal(connectionOf(kubectl.ToRawKubeConfigLoader())))
		if works {
			Expect(got.Error).To(BeEmpty())
		} else {
			Expect(got.Error).NotTo(BeEmpty())
		}
	},
		Entry("with no flags", "", true),
		Entry("with an exec plugin", "--context b", true),
		Entry("with parts of two contexts", "--cluster b --user a -n other", true),
		Entry("with another server", "-s https://c.invalid --tls-server-name d --certificate-authority ca --token given", true),
		Entry("with a client certificate", "--client-certificate cert --client-key key --insecure-skip-tls-verify", true),
		Entry("as another user", "--as bob --as-uid 7 --as-group x,y --as-group z --as-user-extra k=a=b --as-user-extra k=c --as-user-extra bare", true),
		Entry("through a proxy", "--proxy-url http://proxy.invalid --request-timeout 3s --disable-compression", true),
		Entry("with an empty kubeconfig", "--kubeconfig empty", true),
		Entry("with a missing kubeconfig", "--kubeconfig missing", false),
		Entry("with an unknown context", "--context c", false),
		Entry("with an unknown cluster", "--cluster c", false),
		Entry("with a bad timeout", "--request-timeout soon", false),
	)
})
