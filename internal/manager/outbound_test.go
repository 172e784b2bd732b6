package manager_test

import (
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

var _ = DescribeTable("The manager refuses to start", func(outbound podspec.Outbound, words string) {
	options := newReplica().options
	options.Pods.Outbound = outbound
	Expect(manager.Run(ctx, managerConfig, options)).To(And(failWith(words), Not(failWith("hunter2"))))
},
	Entry("with a password in the proxy's URL", podspec.Outbound{Proxy: "http://me:hunter2@127.0.0.1:1"}, "password"),
	Entry("with a proxy that is no URL", podspec.Outbound{Proxy: "127.0.0.1:1"}, "http://HOST:PORT"),
	Entry("with a bundle that is not PEM", podspec.Outbound{CABundle: "x"}, "not PEM"),
	Entry("with a key in the bundle", podspec.Outbound{CABundle: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"}))}, "only certificates"),
	Entry("with too large a bundle", podspec.Outbound{CABundle: strings.Repeat("x", 128<<10+1)}, "may have 131072"),
)

var _ = Describe("The chart's options", func() {
	render := func(values string) (string, error) {
		file := filepath.Join(GinkgoT().TempDir(), "values.yaml")
		Expect(os.WriteFile(file, []byte(values), 0o600)).To(Succeed())
		printed, err := exec.Command(locate("HELM", "--path", "helm"), "template", "other", root+"/charts/gatehouse", "-n", namespace, "-f", file).CombinedOutput()
		return string(printed), err
	}

	It("render to objects that the API server accepts", func() {
		rendered, err := render(`{nodeInstaller: {appArmor: {enabled: true}}, networkPolicy: {enabled: true, runNamespaces: [` + namespace + `]},
			outbound: {proxy: "http://127.0.0.1:1", noProxy: "a,b", caBundle: "one\ntwo"}, notifications: {secretName: hook}}`)
		Expect(err).NotTo(HaveOccurred(), rendered)
		Expect(rendered).To(And(ContainSubstring("-outbound-no-proxy=a,b"), ContainSubstring("-installs-apparmor")))
		Expect(kubectl(rendered, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "-o", "name", "-f", "-")).To(And(
			ContainSubstring("networkpolicy.networking.k8s.io/other-gatehouse-manager"), ContainSubstring("networkpolicy.networking.k8s.io/other-gatehouse-runs"),
			ContainSubstring("daemonset.apps/other-gatehouse-apparmor"), ContainSubstring("configmap/other-gatehouse-outbound")))
	})

	DescribeTable("are refused", func(values, words string) {
		printed, err := render(values)
		Expect(err).To(HaveOccurred())
		Expect(printed).To(ContainSubstring(words))
	},
		Entry("with a password in the proxy's URL", `outbound: {proxy: "http://me:x@127.0.0.1:1"}`, "password"),
		Entry("with namespaces for policies that are off", `networkPolicy: {runNamespaces: [a]}`, "networkPolicy.enabled"),
	)
})
