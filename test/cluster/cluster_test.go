package cluster_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The cluster", func() {
	It("lets a pod reach a Service by its name, and serves the pod's log", func() {
		Eventually(inPod).WithArguments("curl -sS --max-time 5 web/hostname").Should(Equal("web"))
		Eventually(kubectl).WithArguments("logs", "web").Should(ContainSubstring("GET /hostname"))
	})

	It("lets a pod reach the API server with its own token, under RBAC", func() {
		Expect(inPod(`cd /var/run/secrets/kubernetes.io/serviceaccount
			curl -sS --cacert ca.crt -H "Authorization: Bearer $(<token)" https://kubernetes.default.svc/api/v1/secrets`,
		)).To(ContainSubstring(`system:serviceaccount:%s:default\" cannot list`, namespace))
	})

	It("kills a container that exceeds its memory", func() {
		Eventually(kubectl).
			WithArguments("get", "pod/greedy", "--output=jsonpath={.status.containerStatuses[0].state.terminated.reason}").
			Should(Equal("OOMKilled"))
	})
})

var _ = Describe("The cluster's isolation", func() {
	It("gives the node no link but its loopback, its bridge and the pods on that bridge", func() {
		links := onNode("ip", "-oneline", "link")
		Expect(links).To(ContainElement(ContainSubstring(" master cni0 ")))
		// Some kernels put unused tunnel devices, which are down, into every network namespace.
		Expect(links).To(HaveEach(MatchRegexp(`^\d+: (lo:|cni0:|veth)|state DOWN`)))
		Expect(onNode("ip", "route")).To(HaveEach(ContainSubstring(" dev cni0 ")))
	})

	It("keeps the node and its pods from a server on the host's loopback", func() {
		server := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(server.Close)
		port := server.Listener.Addr().(*net.TCPAddr).Port
		request := func(host string) string {
			return fmt.Sprintf(`curl -s --noproxy '*' -o /dev/null -w '%%{http_code}' --max-time 2 %s:%d || true`, host, port)
		}

		Expect(exec.Command("sh", "-c", request("127.0.0.1")).Output()).To(BeEquivalentTo("404"))
		Expect(onNode("sh", "-c", request("127.0.0.1"))).To(ConsistOf("000"))
		// With outbound access, this address would be the host's loopback.
		Expect(inPod(request("10.0.2.2"))).To(Equal("000"))
	})

	It("leaves the host's settings, links and mounts alone", func() {
		for _, line := range lines(os.ReadFile(clusterDir + "logs/host-settings")) {
			path, before, _ := strings.Cut(line, ":")
			Expect(lines(os.ReadFile(path))).To(ConsistOf(before), path)
		}
		Expect(net.Interfaces()).NotTo(ContainElement(HaveField("Name", "cni0")))
		uid := mustKubectl("get", "pod/client", "--output=jsonpath={.metadata.uid}")
		Expect(lines(os.ReadFile("/proc/self/mounts"))).NotTo(ContainElement(ContainSubstring(uid)))
	})
})

var _ = DescribeTable("The agent image",
	func(script, want string) { Expect(inPod(script)).To(Equal(want)) },
	Entry("runs as the agent", `id -u; id -un; cd; pwd`, "65532\nagent\n/home/agent"),
	Entry("has all of Python", `python3 -c 'import ensurepip, json, sqlite3, ssl, venv; print("ok")'`, "ok"),
	Entry("has its tools", `hash gatehouse-{agent,toolbox} bwrap git curl awk diff find jq less patch file`, ""),
	Entry("has empty mount points", `find /workspace /scratch`, "/workspace\n/scratch"),
	Entry("has no setuid program", `find /usr -type f -perm /6000`, ""),
	Entry("has no apt source or proxy", `find /etc/apt -type f -exec grep -liE '^(deb|URIs)|proxy' {} ';'`, ""),
)

// onNode runs a command in the node's network namespace, and returns the lines that it prints.
func onNode(command ...string) []string {
	GinkgoHelper()
	cgroup := lines(os.ReadFile(clusterDir + "node/cgroups"))[0]
	daemons, err := os.ReadFile(cgroup + "/daemons/cgroup.procs") // cgroup v2
	if err != nil {
		daemons, err = os.ReadFile(cgroup + "/cgroup.procs")
	}
	pid := lines(daemons, err)[0]
	return lines(exec.Command("nsenter", append([]string{"--net", "--target", pid}, command...)...).Output())
}

func lines(text []byte, err error) []string {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}
