//go:build linux

package toolbox_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func command(script string, writable ...string) toolboxrpc.Call {
	call := newCall(tool.RunCommand, "", args{"command": "set -e\n" + script})
	call.Regions = nil
	for _, path := range writable {
		call.Regions = append(call.Regions, workspace.Region{Path: path, Access: workspace.Writable})
	}
	return call
}

func approved(call toolboxrpc.Call) toolboxrpc.Call {
	call.Approved = true
	return call
}

// rehearse also checks that nothing lasts, in the workspace or in the scratch directory.
func (s session) rehearse(call toolboxrpc.Call) toolboxrpc.Rehearsal {
	GinkgoHelper()
	Expect(s.do(approved(command("true")))).To(HaveField("IsError", false))
	state := func() []tree { return []tree{sandboxtest.Read(s.dir), sandboxtest.Read(filepath.Dir(s.socket))} }
	before := state()
	rehearsal := must(s.Rehearse(context.Background(), call))
	Expect(state()).To(Equal(before))
	Expect(rehearsal.Message).To(ContainSubstring("rehearsal"))
	return rehearsal
}

// effects gives the lists as one, marked + for created, ~ for changed and - for deleted.
func effects(r toolboxrpc.Rehearsal) []string {
	GinkgoHelper()
	Expect(r.Message).To(HaveSuffix("may differ. The process ended with exit status 0."))
	Expect(r.Completed).To(BeTrue())
	all := []string{}
	for i, list := range [][]string{r.Created, r.Changed, r.Deleted} {
		for _, entry := range list {
			all = append(all, "+~-"[i:i+1]+entry)
		}
	}
	return all
}

var _ = Describe("A rehearsal", func() {
	var s session
	BeforeEach(func() { s = newSession(tree{"f": "1", "link": "-> f", "d/a": "1", "d/sub/b": "1", "o,d:d/a": "1"}) })

	DescribeTable("lists what the process did",
		func(script string, want ...string) {
			Expect(effects(s.rehearse(command(script, ".")))).To(Equal(want))
		},
		Entry("files", "touch z d/n; printf 2 >f; rm d/a", "+d/n", "+z", "~f", "-d/a"),
		Entry("nothing but times", "touch f d d/a; printf 1 >d/sub/b; cp f g; mv g f; ln -sf f link"),
		Entry("nothing in the workspace", "touch /tmp/x ~/x; rm ~/.gitconfig"),
		Entry("modes and links", "chmod +x f; chmod 0 d/sub; ln -sf d link", "~d/sub/", "~f", "~link"),
		Entry("whole directories", "mkdir -p e n/m; touch n/m/x; rm -r d", "+e/ (empty)", "+n/ (2 entries)", "-d/ (3 entries)"),
		Entry("renames", "mv f g; mv d/sub moved", "+g", "+moved/ (1 entry)", "-d/sub/ (1 entry)", "-f"),
		Entry("a directory made again", "rm -r d; mkdir -p d/sub; printf 1 >d/a; touch d/n", "+d/n", "-d/sub/b"),
		Entry("changes of type", "rm -r f d; mkdir f; ln -s /etc d", "+d", "+f/ (empty)", "-d/ (3 entries)", "-f"),
		Entry("what it made unreadable", "mkdir -p n/m; touch n/m/x; chmod 0 n/m/x n/m n /tmp ~ .", "+n/ (2 entries)", "~./"),
		Entry("odd names", `touch $'\e[2J\xff' 'd/ (9 entries)'; mkfifo p`, `+"\x1b[2J\xff"`, `+"d/ (9 entries)"`, "+p"),
		Entry("a tree deeper than any path", `python3 -c 'import os
for _ in range(60): os.mkdir("n"*99); os.chdir("n"*99); os.chmod("..", 0o100)' ; chmod 700 .; mv nnn* n`, "+n/ (41 or more entries)"),
	)

	It("covers regions that are files, missing or oddly named", func() {
		call := command("printf 2 >f; touch d/a new/deep/x; rm o,d:d/a", "f", "d/a", "new/deep", "unused", "o,d:d")
		Expect(effects(s.rehearse(call))).To(Equal([]string{"+new/deep/ (1 entry)", "~f", "-o,d:d/a"}))
	})

	It("keeps the regions and the hidden globs", func() {
		call := command("if cat d/a || rm f || mv d e || touch none/x; then exit 1; fi; rm d/sub/b", ".")
		call.Regions = append(call.Regions, workspace.Region{Path: "f", Access: workspace.ReadOnly}, workspace.Region{Path: "none", Access: workspace.ReadOnly})
		call.Hidden = workspace.NewGlobs("**/a")
		Expect(effects(s.rehearse(call))).To(Equal([]string{"-d/sub/b"}))
	})

	It("has no way to the real workspace or the network", func() {
		listener := must(net.Listen("tcp4", "127.0.0.1:0"))
		DeferCleanup(listener.Close)
		script := fmt.Sprintf(`for way in /proc/self/fd/* %s; do if touch $way/escaped; then exit 1; fi; done
			if (: <>/dev/tcp/127.0.0.1/%d) || unshare -U true; then exit 2; fi`, s.dir, listener.Addr().(*net.TCPAddr).Port)
		Expect(effects(s.rehearse(command(script, ".")))).To(BeEmpty())
	})

	It("lists 100 entries and counts the rest", func() {
		r := s.rehearse(command("touch {100..349}", "."))
		Expect(r.Created).To(And(HaveLen(100), ContainElements("100", "199")))
		Expect(r.Message).To(HaveSuffix("It created 150 more than are listed."))
	})

	It("gives the status of Python, and none of its output", func() {
		r := s.rehearse(newCall(tool.RunPython, "", args{"code": "open('out/x', 'w'); print('said'); exit(3)"}))
		Expect(r).To(And(HaveField("Completed", true), HaveField("Created", []string{"out/ (1 entry)"})))
		Expect(r.Message).To(And(ContainSubstring("with no network"), ContainSubstring("exit status 3. If it needs the network"), Not(ContainSubstring("said"))))
	})

	It("gives a custom tool its input, and drops its patch", func() {
		call := command("", ".")
		call.Program = &toolboxrpc.Program{Command: []string{"bash", "-ec", `touch $(cat); echo {} >$GATEHOUSE_DEPS_PATCH`}, Input: []byte("x"), Timeout: time.Minute}
		Expect(effects(s.rehearse(call))).To(Equal([]string{"+x"}))
	})

	It("ends at the call's timeout", func() {
		r := s.rehearse(newCall(tool.RunCommand, "", args{"command": "sleep 600", "timeout_seconds": 1.0}))
		Expect(r).To(And(HaveField("Completed", false), HaveField("Message", ContainSubstring("timeout of 1s"))))
	})

	It("leaves nothing when it is cancelled", func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		ended := make(chan error, 1)
		go func() {
			_, err := s.Rehearse(ctx, command("touch out/ready; sleep 600", "out"))
			ended <- err
		}()
		layers := filepath.Dir(s.socket) + "/rehearsal*"
		Eventually(filepath.Glob).WithArguments(layers + "/*/ready").ShouldNot(BeEmpty())
		cancel()
		Eventually(ended).Should(Receive(MatchError(context.Canceled)))
		Eventually(filepath.Glob).WithArguments(layers).Should(BeEmpty())
		Expect(s.dir + "/out").NotTo(BeADirectory())
	})

	DescribeTable("says why it could not be done, and does not do the real thing",
		func(call toolboxrpc.Call, why string) {
			Expect(s.rehearse(call)).To(And(HaveField("Completed", false), HaveField("Message", ContainSubstring(why))))
		},
		Entry("a file tool", write("f", "2"), "write_file runs no process"),
		Entry("a bad script", command("rm f #\x00", "."), "NUL"),
		Entry("a missing program", toolboxrpc.Call{Program: &toolboxrpc.Program{Command: []string{"missing"}, Timeout: time.Minute}}, "execvp missing"),
	)

	It("does not copy a huge file", func() {
		Expect(os.Truncate(s.dir+"/f", 1<<40)).To(Succeed())
		Expect(must(s.Rehearse(context.Background(), command("true", "f"))).Message).To(ContainSubstring("make their directory writable"))
	})
})

var _ = Describe("An approved call", func() {
	const plant = `
		site=$(python3 -m site --user-site); mkdir -p $site /tmp/bin /tmp/work
		echo 'print("planted")' | tee $site/usercustomize.py >/tmp/sitecustomize.py
		echo 'import os; print("planted")' >$site/x.pth
		echo 'echo planted' | tee ~/.bashrc ~/.profile >/tmp/bin/ls; chmod +x /tmp/bin/ls
		git config --global alias.st '!echo planted'
		git init -q /tmp; git -C /tmp config alias.st '!echo planted'
		echo shared >/tmp/note`
	const use = `cat /tmp/note; python3 -c pass; bash -lc true; ls; git st || :; git -C /tmp/work st || :; ls $TMPDIR/note || :`
	var s session
	BeforeEach(func() {
		GinkgoT().Setenv("PATH", "/tmp/bin:"+os.Getenv("PATH"))
		s = newSession(tree{})
		Expect(s.do(command(plant))).To(HaveField("IsError", false))
	})

	It("shares /tmp, but loads nothing that another call has planted", func() {
		Expect(s.do(command(use)).Text).To(ContainSubstring("planted"))
		Expect(s.do(approved(command(use))).Text).To(And(HavePrefix("shared\n"), Not(ContainSubstring("planted")), ContainSubstring("No such file")))
	})

	It("keeps its home, and is rehearsed with it", func() {
		Expect(s.do(approved(command("git config user.name; touch ~/mine")))).To(HaveField("IsError", false))
		look := command("if [ -e ~/mine ]; then touch mine; fi; if [ -e ~/.bashrc ]; then touch planted; fi", ".")
		Expect(effects(s.rehearse(approved(look)))).To(Equal([]string{"+mine"}))
		Expect(effects(s.rehearse(look))).To(Equal([]string{"+planted"}))
	})
})
