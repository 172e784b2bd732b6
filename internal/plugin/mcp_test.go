//go:build linux

package plugin_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/dispatch/mcp/mcptest"
)

var _ = Describe("An MCP tool", func() {
	It("is checked with no connection", func() {
		Expect(run("check", "-f", samples+"mcp-tools.yaml", "tracker__close_issue", "id=7")).To(ends(0, "^approve", nothing))
	})

	It("is called at a URL, with a file for its Secret", func() {
		server := mcptest.NewServer("echo")
		flags := []string{"call", "--workspace", tree{}.Create(), "-f",
			policyFile(`{mcpServers: [{name: s, url: "` + server.URL + `", credential: {secretRef: {name: a, key: b}}}]}`)}
		Expect(run(append(flags, "s__echo")...)).To(ends(1, nothing, "--secret a/b=FILE"))
		flags = append(flags, "--secret", "a/b="+file("token-0123\n"))
		Expect(run(append(flags, "s__echo")...)).To(ends(1, nothing, "needs approval"))
		Expect(run(append(flags, "s__other")...)).To(ends(1, nothing, "it has: s__echo"))
		Expect(run(append(flags, "s__echo", "n=1", "--approve")...)).To(ends(0, `^{"n":1}\n$`, "approve: "))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("is called in the sandbox", func() {
		Expect(run("call", "--workspace", tree{"server.py": mcptest.Python}.Create(), "--approve", "-f",
			policyFile("{mcpServers: [{name: s, command: [python3, server.py]}]}"), "s__sh", "command=touch a")).To(ends(0, "Read-only file system", "^approve"))
	})
})
