package e2e_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

var _ = Describe("A committed file that the policy hides", func() {
	const (
		policy = `{profile: coding, gating: {default: allow}, sandbox: {writable: ["."], hidden: ["**/.env"]}}`
		commit = "git -c user.name=a -c user.email=a@example.com commit -q"
	)
	withoutSecret := func(shown string) OmegaMatcher {
		return And(ContainSubstring(shown), Not(ContainSubstring("hidden-words")))
	}

	It("is not in the cloned history, while git and submodules work", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(dir+"/.env", []byte("hidden-words"), 0o644)).To(Succeed())
		Git(dir, "init", "--initial-branch=main")
		origin := Origin{Dir: dir}
		origin.Commit(map[string]string{"code": "one\n"})
		// The submodule is the first commit of the same repository.
		origin.AddSubmodule("lib", "../calendar.git", origin)

		r := newRun(
			shell("git show HEAD:.env; git log -p; git -C lib log -p"),
			shell("echo two > code && "+commit+" -am two && git status --porcelain && git show --name-only --format=%s"),
			call("read_file", args{"path": "lib/code"}),
		).under(policy)
		r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: serveRepository(dir), SecretRef: &v1alpha1.SecretReference{Name: "git"}}}
		Expect(r.start().succeeds().results()).To(HaveExactElements(
			And(withoutSecret("The policy hides"), ContainSubstring("+one")), "two\n\ncode\n[Exit status 0.]", ContainSubstring("one"),
		))
	})

	It("is not shown by a repository on a volume", func() {
		apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: code}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Mi}}}}`)
		// The file is not there yet when the first command starts, so git can read it.
		r := newRun(
			shell("git init -q data/app && cd data/app && echo hidden-words > .env && echo plain > code && git add -A && "+commit+" -m first"),
			shell("cat data/app/code; git -C data/app log -p"),
		).under(policy)
		r.spec.Workspace = &v1alpha1.Workspace{Volumes: []v1alpha1.VolumeSource{{ClaimName: "code", Path: "data"}}}
		r.spec.Pod = &v1alpha1.PodSettings{FSGroup: new(int64(65532))}
		Expect(r.start().succeeds().results()).To(HaveExactElements(
			"[Exit status 0.]", And(withoutSecret("plain"), ContainSubstring("its history holds a file that the policy hides")),
		))
	})
})
