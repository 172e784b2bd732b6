package command_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy/shell"
)

var _ = DescribeTable("Asking lists the parts that need approval", func(text string, want ...string) {
	rules, c := compile(Default, `
default: approve
rules:
  - {commands: [git], subcommands: [push], action: block}
  - {effectsAny: [delete], action: approve}
  - {readOnly: true, action: allow}`, false)
	Expect(c.Errors).To(BeEmpty())
	got := []string{}
	for _, asked := range rules.Asking(shell.Analyze(text)) {
		name := "?"
		if asked.Command != nil {
			name = asked.Command.Name
		}
		got = append(got, name+" | "+asked.Field+" | "+asked.Part)
	}
	Expect(got).To(HaveExactElements(want))
},
	Entry("none that is allowed", "cd a && ls | wc -l"),
	Entry("none that is blocked", "git push"),
	Entry("each, in order", "make; ls; rm a", "make | commands.default | make", "rm | commands.rules[1] | rm a"),
	Entry("no harmless wrapper", "timeout 5 rm a", "rm | commands.rules[1] | timeout 5 rm a"),
	Entry("sudo", "sudo ls", "sudo | commands.default | sudo ls"),
	Entry("unknown parts last", `"$X" a; make`, "make | commands.default | make", `? | commands.unparseable | "$X" a`),
)
