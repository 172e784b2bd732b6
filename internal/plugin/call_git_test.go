//go:build linux

package plugin_test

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

var _ = It("call lets git clean and commit beside globs, and leaves nothing of its own in .git", func() {
	dir := tree{"k é.pem": "SECRET", ".env.example": "one", "scratch": ""}.Create()
	gittest.Git(dir, "init")
	gittest.Git(dir, "add", "k é.pem", ".env.example")
	gittest.Git(dir, "commit", "--message=first")
	settings := gittest.Git(dir, "config", "--local", "--list")
	policy := tree{"p.yaml": `{apiVersion: gatehouse.dev/v1alpha1, kind: ToolPolicy, metadata: {name: p}, spec: {profile: coding,
  sandbox: {hidden: ["**/.env*", "!**/.env.example"]}, gating: {default: allow, rules: [
  {categories: [write], inside: [.github/workflows], action: block}, {categories: [read], inside: ["**/*.pem"], action: block}]}}}`}.Create() + "/p.yaml"

	Expect(run("call", "-f", policy, "--workspace", dir, "run_command", "command=export EMAIL=a@example.com GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a; "+
		"! cat k*.pem && git clean -fdx && echo two >.env.example && git diff && git commit -am two")).To(ends(0, "status 0", "^allow"))
	Expect(gittest.Git(dir, "show", "--name-only", "--format=")).To(Equal(".env.example"))
	Expect(gittest.Git(dir, "ls-files", "-t")).NotTo(ContainSubstring("S "))
	Expect(gittest.Git(dir, "status", "--porcelain", "--ignored")).To(BeEmpty())
	Expect(gittest.Git(dir, "config", "--local", "--list")).To(Equal(settings))
})
