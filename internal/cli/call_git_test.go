//go:build linux

package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/repository/gittest"
)

var _ = It("lets git work in a call beside hidden and protected paths, and leaves no mark in the index", func() {
	dir := tree{".env": "SECRET", "app": "one"}.Create()
	gittest.Git(dir, "init")
	gittest.Git(dir, "add", ".")
	gittest.Git(dir, "commit", "--message=first")
	policy := tree{"p.yaml": `{apiVersion: gatehouse.dev/v1alpha1, kind: ToolPolicy, metadata: {name: p}, spec: {profile: coding, sandbox: {hidden: ["**/.env"]},
  gating: {default: allow, rules: [{categories: [write], inside: [.github/workflows], action: block}]}}}`}.Create() + "/p.yaml"

	Expect(run("call", "-f", policy, "--workspace", dir, "run_command", "command=export EMAIL=a@example.com GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a; "+
		"touch scratch && git stash -u && echo two >app && git diff && git add -A && git commit -am two")).To(ends(0, "status 0", "^allow"))
	Expect(gittest.Git(dir, "show", "--name-only", "--format=")).To(Equal("app"))
	Expect(gittest.Git(dir, "ls-files", "-t")).To(Equal("H .env\nH app"))
})
