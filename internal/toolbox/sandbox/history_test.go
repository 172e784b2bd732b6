//go:build linux

package sandbox_test

import (
	"context"
	"os"
	"strings"

	"github.com/moby/sys/mountinfo"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("A repository on a volume", func() {
	const (
		identity = "export EMAIL=a@example.com GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a\n"
		commit   = "git add -A; git commit -qm change\n"
		showAll  = `for dir in data/*; do git -C $dir log --all -p; git --git-dir=$dir log --all -p; done; git -C data/app show :conf/.env; cat data/app/code`
	)
	// onVolume has the repository data/app, on which the script has worked.
	onVolume := func(backend, script string) fixture {
		f := newFixtureWith(sandbox.Config{Backend: backend}, tree{"data/app/conf/.env": "SECRET", "data/app/code": "plain\n"})
		DeferCleanup(func(old func(mountinfo.FilterFunc) ([]*mountinfo.Info, error)) { *sandbox.MountPoints = old }, *sandbox.MountPoints)
		*sandbox.MountPoints = func(mountinfo.FilterFunc) ([]*mountinfo.Info, error) { //nolint:unparam // the signature is mountinfo.GetMounts's
			return []*mountinfo.Info{{Mountpoint: f.dir + "/data"}}, nil
		}
		f.succeed("w:.", identity+"cd data/app; git init -q\n"+script)
		return f
	}
	// run returns the output and the sandbox's notes.
	run := func(f fixture, regions, globs, script string) string {
		var notes string
		cmd := command(regions, identity+script)
		cmd.Hidden, cmd.Note = workspace.NewGlobs(strings.Fields(globs)...), func(note string) { notes += note }
		output, _ := f.runCommand(cmd)
		return output + notes
	}

	DescribeTable("shows no hidden file through git, says why, and is not changed",
		func(backend, setup, regions, globs string) {
			f := onVolume(backend, setup)
			before := sandboxtest.Read(f.dir)
			Expect(run(f, regions, globs, showAll)).
				To(And(ContainSubstring("plain"), ContainSubstring(`Git does not work in "data/app`), Not(ContainSubstring("SECRET"))))
			Expect(sandboxtest.Read(f.dir)).To(Equal(before))
		},
		Entry("that is tracked", sandbox.Bubblewrap, commit, "w:.", "**/.env"),
		Entry("under Landlock", sandbox.Landlock, commit, "w:.", "**/.env"),
		Entry("that is only staged", sandbox.Bubblewrap, "git add -A", "", "data/app/conf/.env"),
		Entry("that was deleted", sandbox.Bubblewrap, commit+"rm -r conf;"+commit+"git gc -q", "", "**/.env"),
		Entry("in a hidden region", sandbox.Bubblewrap, commit, "h:data/app/conf", ""),
		Entry("with its git directory elsewhere", sandbox.Bubblewrap, commit+"mv .git ../store; echo gitdir: ../store >.git", "w:.", "data/app/conf/*"),
		Entry("that is bare", sandbox.Bubblewrap, commit+"mv .git ../app.git", "", "**/.env"),
		Entry("whose history cannot be listed", sandbox.Bubblewrap, commit+"echo broken >.git/index", "", "**/.env"),
	)

	It("keeps working until a hidden file is committed", func() {
		f := onVolume(sandbox.Bubblewrap, "echo .env >.gitignore;"+commit)
		Expect(run(f, "w:.", "**/.env", "cd data/app; echo two >code;"+commit+"git log -p")).To(ContainSubstring("+two"))
		f.succeed("w:.", identity+"cd data/app; rm .gitignore;"+commit)
		Expect(run(f, "w:.", "**/.env", showAll)).NotTo(ContainSubstring("SECRET"))
	})

	It("has file tools treat its git directory as matching every glob if the history cannot be listed", func() {
		f := onVolume(sandbox.Bubblewrap, commit+"echo broken >.git/index")
		Expect(f.Links(context.Background(), nil, workspace.NewGlobs("**/.env"))).
			To(ContainElement(workspace.Link{Name: workspace.AnyName, Target: "data/app/.git"}))
	})

	It("has file tools treat its git directory like the hidden file in its history", func() {
		f := onVolume(sandbox.Bubblewrap, commit)
		link := workspace.Link{Name: "data/app/conf/.env", Target: "data/app/.git"}
		Expect(f.Links(context.Background(), nil, workspace.NewGlobs("**/.env"))).To(ConsistOf(link))
		Expect(f.Links(context.Background(), []string{"data/app/conf"}, nil)).To(ConsistOf(link))
		Expect(os.RemoveAll(f.dir + "/data/app/.git")).To(Succeed())
		Expect(f.Links(context.Background(), []string{"data/app/conf"}, nil)).To(BeEmpty())
	})
})
