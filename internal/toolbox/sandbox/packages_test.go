//go:build linux

package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

var _ = DescribeTable("Packages in the home pass from approved calls to the others, and never back,", func(backend string) {
	f := newFixtureWith(sandbox.Config{Backend: backend}, nil)
	approved := func(script string) string {
		cmd := command("", script)
		cmd.Approved = true
		output, status := f.runCommand(cmd)
		Expect(status).To(BeZero(), output)
		return output
	}
	f.succeed("", "mkdir -p ~/.local/lib && cd ~/.local/lib && echo own >own && mkfifo new")
	approved("mkdir -p ~/.local/lib/old ~/.m2 && echo secret >~/.m2/settings.xml && cd ~/.local/lib && echo 1 >old/a && echo 1 >new")
	Expect(f.succeed("", "cd ~/.local/lib && cat old/a new && echo planted >new && test ! -e ~/.m2")).To(Equal("1\n1\n"))

	Expect(approved("cd ~/.local/lib && cat new && test ! -e own && rm -r old && echo 2 >new")).To(Equal("1\n"))
	Expect(f.succeed("", "cd ~/.local/lib && ls && cat new")).To(Equal("new\nown\n2\n"))

	f.succeed("", "rm -r ~/.local && ln -s ../approved-home ~/.local")
	Expect(approved("true")).To(ContainSubstring("copying them failed"))
	approved("test ! -e ~/lib")
},
	Entry("under bubblewrap", sandbox.Bubblewrap),
	Entry("under Landlock", sandbox.Landlock),
)
