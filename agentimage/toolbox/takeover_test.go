//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func commandIn(command string, regions ...workspace.Region) toolboxrpc.Call {
	return toolboxrpc.Call{Tool: tool.RunCommand, Args: tool.Args{"command": command, "timeout_seconds": 60}, Regions: regions}
}

var _ = DescribeTableSubtree("A toolbox that takes over from an earlier one", func(backend string) {
	flag := "-backend=" + backend
	writable := func(name string) workspace.Region { return workspace.Region{Path: name, Access: workspace.Writable} }

	It("waits for the earlier one to die, cleans up after it, and trusts nothing that a process planted", func(ctx context.Context) {
		dir := newVolumes()
		first := startOn(dir, "/toolbox", flag)
		client := first.connect()
		approved := commandIn("echo SECRET >~/note")
		approved.Approved = true
		Expect(client.Call(ctx, approved, nil)).To(HaveField("IsError", false))
		go func() {
			_, _ = client.Call(ctx, commandIn("ln -sf /workspace/planted ~/.gitconfig && chmod 0 ~ && touch out/kept && sleep 600",
				writable("out"), writable("empty/below")), nil)
		}()
		Eventually(dir + "/workspace/out/kept").Should(BeAnExistingFile())
		Expect(os.WriteFile(dir+"/scratch/hosts", []byte("127.0.0.1 last-pod\n"), 0o600)).To(Succeed())

		second := startOn(dir, "/toolbox", flag)
		Eventually(second.Err).Should(gbytes.Say("Waiting for the run's last toolbox"))
		Expect(dir + "/workspace/empty/below").To(BeADirectory())
		first.Kill().Wait()
		Eventually(func() (err error) { client, err = toolboxrpc.Connect(ctx, second.socket); return err }).Should(Succeed())

		Expect(client.Probe(ctx)).To(Succeed())
		Expect(sandboxtest.Read(dir + "/workspace")).To(Equal(sandboxtest.Tree{"out/kept": ""}))
		Expect(filepath.Glob(dir + "/scratch/*~")).To(BeEmpty())
		Expect(os.ReadFile(dir + "/scratch/hosts")).NotTo(ContainSubstring("last-pod"))
		Expect(runCommand(client, "touch ~/new && echo home; cat ~/note /scratch/approved-home/note; ls -l /proc/self/fd; flock -n /scratch/lock true")).To(And(
			HavePrefix("home\n"), ContainSubstring("cannot open lock file"), Not(ContainSubstring("SECRET")), Not(ContainSubstring("-> /scratch/lock"))))
	})

	It("works on a volume that is full to the last byte", func(ctx context.Context) {
		start := "/toolbox -workspace=/v/w -scratch=/v/s " + flag
		c := startOn(newVolumes(), "--size", "4194304", "--tmpfs", "/v", "/bin/sh", "-c",
			"mkdir /v/w /v/s; echo old >/v/w/note; "+start+" -probe; rm /v/s/home/.gitconfig; cat /dev/zero >/v/w/big; exec "+start)
		Eventually(c.Err).Should(gbytes.Say("No space left"))
		client := c.connect()
		Expect(client.Probe(ctx)).To(Succeed())
		for range 3 {
			Expect(client.Call(ctx, commandIn("cat /dev/zero >>big", writable(".")), nil)).To(HaveField("Text", ContainSubstring("No space left")))
		}
		write := toolboxrpc.Call{Tool: tool.WriteFile, Path: "note", Args: tool.Args{"content": string(make([]byte, 64<<10))}}
		Expect(client.Call(ctx, write, nil)).To(HaveField("Text", ContainSubstring("its volume is full")))
		Expect(client.Call(ctx, commandIn("rm big; cat note", writable("."), writable("missing")), nil)).To(HaveField("Text", "old\n[Exit status 0.]"))
		Expect(client.Call(ctx, write, nil)).To(HaveField("IsError", false))
		Expect(client.Close()).To(Succeed())
		Eventually(c.Session).Should(gexec.Exit(0))
	})
}, Entry("under bubblewrap", sandbox.Bubblewrap), Entry("under Landlock", sandbox.Landlock))
