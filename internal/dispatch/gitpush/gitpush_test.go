//go:build linux

package gitpush_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/dispatch/gitpush"
	"gatehouse.dev/gatehouse/internal/localtoolbox"
)

func TestGitPush(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Git push")
}

// repository makes a branch that is two commits ahead of its remote. Nothing contacts that remote.
const repository = `export GIT_CONFIG_GLOBAL=/dev/null
git init -q -b main; git config user.name a; git config user.email a@example.com
commit() { git commit -q --allow-empty -m "$1"; }
git remote add origin https://user:s3cret@127.0.0.1/a.git
commit Old; git update-ref refs/remotes/origin/main HEAD; commit First; commit Second
`

// describe returns what is said of a command in a new repository, after more setup, and the repository's directory.
func describe(setup, command string) (description, dir string) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	prepare := exec.CommandContext(ctx, "sh", "-ec", repository+setup)
	prepare.Dir = GinkgoT().TempDir()
	output, err := prepare.CombinedOutput()
	Expect(err).To(Succeed(), string(output))
	toolbox, stop, err := localtoolbox.Start(ctx, prepare.Dir)
	Expect(err).To(Succeed())
	defer stop()
	Expect(toolbox.Probe(ctx)).To(Succeed())
	approved := toolboxrpc.Call{Approved: true, Hidden: workspace.Globs{{Pattern: ".env"}}, Regions: []workspace.Region{{Path: ".", Access: workspace.Writable}}}
	lines, err := gitpush.Describe(ctx, toolbox, approved, command)
	Expect(err).To(Succeed())
	return strings.Join(lines, "\n"), prepare.Dir
}

var _ = DescribeTable("An approver is told of a push", func(setup, command, want string) {
	description, _ := describe(setup, command)
	Expect(description).To(MatchRegexp(want))
	Expect(description).NotTo(ContainSubstring("s3cret"))
},
	Entry("its remote and commits", "", "git push", `^Pushes to https://127.0.0.1/a.git \(origin\)\nSets main to \w{7}\. .*: 2\n  \w+ Second\n  \w+ First$`),
	Entry("the address for pushing", "git config remote.origin.pushurl https://127.0.0.1/b.git", "git push -u origin main", `^Pushes to https://127.0.0.1/b.git`),
	Entry("the tip, if the workspace claims that the remote has it", "git update-ref refs/remotes/origin/main HEAD", "git push", `: 0\n.*may still send commits, up to: Second$`),
	Entry("an address in the command", "", "git push https://s3cret@127.0.0.1/c.git HEAD:new", `^Pushes to https://127.0.0.1/c.git\nSets new .*: 3\n`),
	Entry("commits that only another branch of the remote has", "git update-ref refs/remotes/origin/topic HEAD", "git push origin HEAD:main", `: 2\n`),
	Entry("what force drops", "git update-ref refs/remotes/origin/main HEAD", "git push -f origin HEAD~1:main", `would drop: 1$`),
	Entry("a deletion", "", "git push origin :main", `Deletes main there`),
	Entry("from a directory", "mkdir src", "cd src && git push", `Second`),
	Entry("that other commands come first", "", "git commit -m a && git push", `(?s)Second.*may add commits`),
	Entry("that an option chooses the refs", "", "git push --mirror", `(?s)a\.git.*--mirror chooses`),
	Entry("that a setting chooses the refs", "git config push.default matching", "git push", `push.default chooses`),
	Entry("that a word is computed", "", `git push "$remote"`, `cannot be known`),
	Entry("that the command changes a setting", "", "git -c remote.origin.url=x push", `cannot be known`),
	Entry("that there is no repository", "rm -rf .git", "git push", `cannot read a repository`),
	Entry("nothing from a hidden file", `printf '[remote "origin"]\npushurl = s3cret\n' >.env; git config include.path ../.env`, "git push", `cannot be known|a\.git`),
	Entry("nothing if it is no push", "", "git stash push", `^$`),
)

var _ = It("runs no hook, alias or configured program", func() {
	description, dir := describe(`printf '#!/bin/sh\ntouch ran; echo ran\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push
for key in core.fsmonitor core.pager gpg.program; do git config $key .git/hooks/pre-push; done
git config alias.rev-list '!.git/hooks/pre-push'; git config log.showSignature true`, "git push")
	Expect(description).To(HaveSuffix("First"))
	Expect(dir + "/ran").NotTo(BeAnExistingFile())
})
