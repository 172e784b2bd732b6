//go:build linux

package toolbox_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// builtinsWhere returns a table entry with the name of each built-in tool that passes a test.
func builtinsWhere(test func(tool.Tool) bool) (entries []TableEntry) {
	for _, t := range tool.Builtin() {
		if test(t) {
			entries = append(entries, Entry(t.Name, t.Name))
		}
	}
	return entries
}

func isFileTool(t tool.Tool) bool { return t.OnPath }

var _ = Describe("The table of tools", func() {
	unknown := func(name string) toolboxrpc.Result {
		return toolboxrpc.Result{Text: `the toolbox has no tool "` + name + `"`, IsError: true}
	}

	DescribeTable("has the file tool", func(ctx context.Context, name string) {
		s := newSession(nil)
		Expect(s.call(name, ".", nil)).NotTo(Equal(unknown(name)), "add the tool to builtins, in tools.go")
		Expect(s.Rehearse(ctx, newCall(name, ".", nil))).To(HaveField("Message", ContainSubstring("runs no process")))
	}, builtinsWhere(isFileTool))

	DescribeTable("has the process tool", func(name string) {
		Expect(newSession(nil).call(name, "", nil).Text).To(ContainSubstring("[Exit status "), "add the tool to builtins, in tools.go")
	}, builtinsWhere(tool.Tool.StartsProcess))

	DescribeTable("lacks the agent's own tool", func(name string) {
		Expect(newSession(nil).call(name, "", nil)).To(Equal(unknown(name)))
	}, builtinsWhere(func(t tool.Tool) bool { return !t.OnPath && !t.StartsProcess() }))

	It("gives way to a custom tool, whose arguments mean nothing to the toolbox", func() {
		call := newCall(tool.SearchFiles, "", args{"include_glob": "*.none"})
		call.Program = &toolboxrpc.Program{Command: []string{"echo", "custom"}, Timeout: time.Minute}
		Expect(newSession(nil).do(call)).To(Equal(toolboxrpc.Result{Text: "custom\n"}))
	})
})
