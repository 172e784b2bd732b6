package gitguard_test

import (
	"os"
	"path"

	"github.com/moby/sys/mountinfo"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/gitguard"
)

var _ = Describe("A guard", func() {
	const hook = "/.git/hooks/pre-commit"
	var (
		root  *os.Root
		guard *gitguard.Guard
	)
	write := func(name, content string) {
		Expect(root.MkdirAll(path.Dir(name), 0o755)).To(Succeed())
		Expect(root.WriteFile(name, []byte(content), 0o755)).To(Succeed())
	}
	BeforeEach(func() {
		var err error
		root, err = os.OpenRoot(GinkgoT().TempDir())
		Expect(err).To(Succeed())
		DeferCleanup(root.Close)
		scratch := GinkgoT().TempDir()
		guard = gitguard.New(root, nil, scratch, scratch+"/record")
		guard.SetReadOnly("data")
	})

	It("changes nothing on a read-only volume, even where a region or a setting leads there", func() {
		write(".git/config", "[core]\nhooksPath = data/hooks\n")
		regions := []workspace.Region{all[0], {Path: "data/r", Access: workspace.Writable}}
		Expect(guard.Watch(regions, func() {
			for _, name := range []string{"data" + hook, "data/r" + hook, "data/hooks/pre-commit", "database" + hook} {
				write(name, "new")
			}
		})).To(ConsistOf("database" + hook))
		Expect(guard.Configures("data" + hook)).To(BeTrue())
	})

	It("undoes a new pointer to a repository on a read-only volume", func() {
		write("data"+hook, "theirs")
		Expect(guard.Watch(all, func() { write(".git/commondir", "../data/.git") })).To(ConsistOf(".git/commondir"))
	})

	DescribeTable("undoes changes only where a watched process can write", func(access workspace.Access) {
		regions := []workspace.Region{all[0], {Path: "a", Access: access}, {Path: "a/open", Access: workspace.Writable}}
		Expect(guard.Watch(regions, func() {
			write("a"+hook, "new")
			write("a/open"+hook, "new")
		})).To(ConsistOf("a/open" + hook))
		Expect(guard.Watch(regions, func() {
			Expect(guard.Watch(all, func() { write("a/b"+hook, "new") })).To(ConsistOf("a/b" + hook))
		})).To(BeEmpty())
	}, Entry(nil, workspace.ReadOnly), Entry(nil, workspace.Hidden))

	It("undoes a change in a workspace with mode 0, and restores that mode", func() {
		DeferCleanup(os.Chmod, root.Name(), os.FileMode(0o700))
		Expect(guard.Watch(all, func() {
			write("."+hook, "new")
			Expect(os.Chmod(root.Name(), 0)).To(Succeed())
		})).To(HaveLen(1))
		Expect(os.Stat(root.Name())).To(HaveField("Mode()", os.ModeDir))
	})

	It("undoes changes on a writable volume", func() {
		guard.SetReadOnly(gitguard.ReadOnlyBelow("/workspace", []*mountinfo.Info{
			{Mountpoint: "/", Options: "ro"},
			{Mountpoint: "/workspace/data", Options: "ro,relatime"},
			{Mountpoint: "/workspace/shared", Options: "rw,relatime", VFSOptions: "rw,errors=remount-ro"},
		})...)
		write("shared/r"+hook, "theirs")
		Expect(guard.Watch(all, func() {
			for _, name := range []string{"data" + hook, "shared/r" + hook, "shared/new/.git/config"} {
				write(name, "[core]\nfsmonitor = planted\n")
			}
			write("shared/tree/.git", "gitdir: ../r/.git/worktrees/tree\n")
		})).To(ConsistOf("shared/r"+hook, "shared/new/.git/config"))
		Expect(root.ReadFile("shared/r" + hook)).To(BeEquivalentTo("theirs"))
	})
})
