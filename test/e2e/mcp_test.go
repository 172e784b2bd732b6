package e2e_test

import (
	"crypto/sha256"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp/mcptest"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("An MCP server", func() {
	DescribeTable("in the toolbox is confined", func(backend v1alpha1.Sandbox) {
		sh := func(command string) script.Call { return call("s__sh", args{"command": command}) }
		r := newRun(sh("echo made > out/a; cat out/a"), sh("touch server.py"), sh("cat .env"), call("s__count", nil)).
			withFiles(map[string]string{"server.py": mcptest.Python, ".env": "secret"}).
			under(`{mcpServers: [{name: s, command: [python3, server.py]}], gating: {default: allow},
			  sandbox: {writable: [out], hidden: [.env], backends: [` + string(backend) + `]}}`).start()
		refused := MatchRegexp("Read-only file system|Permission denied")
		Expect(r.succeeds().results()).To(HaveExactElements("made", refused, refused, "call 4"))
	},
		Entry("by bubblewrap", v1alpha1.SandboxBubblewrap),
		Entry("by Landlock", v1alpha1.SandboxLandlock),
	)

	It("at a URL gets its credential, and a call once that is approved", func() {
		const token = "token-that-the-model-never-sees"
		kubectl("create", "configmap", "mcp-server", "--from-literal=server.py="+mcptest.Python)
		kubectl("apply", "-f", "testdata/mcp/server.yaml")
		createSecret("mcp", "token", token)
		kubectl("wait", "pod/mcp", "--for=condition=Ready", "--timeout=90s")
		r := newRun(call(tool.Portable("s__who.am.i"), nil)).under(`{mcpServers: [{name: s,
		  url: "http://mcp.` + namespace + `.svc.cluster.local:8080/", credential: {secretRef: {name: mcp, key: token}}}]}`).start()
		approve(r.asks())
		Expect(r.succeeds().results()).To(ConsistOf(MatchRegexp(`^Bearer \*+ %x$`, sha256.Sum256([]byte("Bearer "+token)))))
		Expect(toYAML(r.journal())).NotTo(ContainSubstring(token))
	})
})
