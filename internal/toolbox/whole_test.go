//go:build linux

package toolbox_test

import (
	"strings"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("The whole output of a process", func() {
	python := func(code string) toolboxrpc.Call { return newCall(tool.RunPython, "", args{"code": code}) }
	bash := func(script string) toolboxrpc.Call { return newCall(tool.RunCommand, "", args{"command": script}) }
	custom := func(script string) toolboxrpc.Call {
		return toolboxrpc.Call{Tool: "custom", Program: &toolboxrpc.Program{Command: []string{"bash", "-c", script}, Timeout: time.Minute}}
	}

	DescribeTable("comes with a result that is cut",
		func(call toolboxrpc.Call, unit string, count int, end string) {
			result := newSession(nil).do(call)
			Expect(result.Text).To(ContainSubstring("read_turn has the rest"))
			Expect(result.Whole).To(Equal(strings.Repeat(unit, count) + end))
		},
		Entry("of code", python("print('€' * 50000)"), "€", 50000, "\n"),
		Entry("of a command, up to the limit", bash("yes | head -c 1048576"), "y\n", toolboxrpc.MaxWhole/2, ""),
		Entry("of a custom tool", custom("yes | head -c 50000; echo noise >&2"), "y\n", 25000, ""),
		Entry("of one that fails", custom("yes | head -c 900000; echo why >&2; false"), "y\n", 450000, "why\n"),
		Entry("of one that prints only errors", custom("yes | head -c 900000 >&2; false"), "y\n", 450000, ""),
		Entry("of one that leaves a bad patch", custom("yes | head -c 50000; echo x >$GATEHOUSE_DEPS_PATCH"), "y\n", 25000, ""),
	)

	DescribeTable("is itself cut to its ends",
		func(call toolboxrpc.Call) {
			whole := newSession(nil).do(call).Whole
			Expect(len(whole)).To(And(BeNumerically("<=", toolboxrpc.MaxWhole), BeNumerically(">", toolboxrpc.MaxWhole-1024)))
			Expect(utf8.ValidString(whole)).To(BeTrue())
			Expect(whole).To(And(HavePrefix("first\n"), ContainSubstring("were not kept"), HaveSuffix("last\n")))
		},
		Entry("when it is long", bash("echo first; yes € | head -c 5000000; echo last")),
		Entry("when it grows on becoming UTF-8", bash(`echo first; yes $'\xff' | head -c 900000; echo last`)),
		Entry("when both streams are long", custom("echo first; seq 300000; seq 300000 >&2; echo last >&2; false")),
	)
})
