//go:build linux

package apparmor_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/apparmor"
)

func TestAppArmor(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "AppArmor")
}

// The node is a directory, and the parser a script that keeps its input. test/nodes uses real kernels.
var _ = Describe("Load", func() {
	const parser, profiles = "sbin/apparmor_parser", "sys/kernel/security/apparmor/profiles"
	var root, given string
	put := func(name, content string) {
		name = filepath.Join(root, name)
		Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
		Expect(os.WriteFile(name, []byte(content), 0o755)).To(Succeed())
	}
	load := func() error { return apparmor.Load(context.Background(), root) }
	BeforeEach(func() {
		root = GinkgoT().TempDir()
		given = filepath.Join(root, parser+".input")
		put("sys/module/apparmor/parameters/enabled", "Y\n")
		put(profiles, "other-"+apparmor.ProfileName+" (enforce)\n")
		put(parser, "#!/bin/sh\ncat >\"$0.input\"\n")
	})

	It("gives the parser a profile of its own version", func() {
		Expect(load()).To(Succeed())
		Expect(os.ReadFile(given)).To(And(ContainSubstring("abi/3.0"), ContainSubstring(" pivot_root,"), Not(ContainSubstring("userns,"))))
	})

	It("leaves a loaded profile alone, unless it is not enforced", func() {
		put(profiles, apparmor.ProfileName+" (enforce)\n")
		Expect(load()).To(Succeed())
		Expect(given).NotTo(BeAnExistingFile())
		put(profiles, apparmor.ProfileName+" (complain)\n")
		Expect(load()).To(Succeed())
		Expect(given).To(BeAnExistingFile())
	})

	It("does nothing on a node without AppArmor", func() {
		put("sys/module/apparmor/parameters/enabled", "N\n")
		Expect(load()).To(MatchError(apparmor.ErrUnavailable))
		Expect(given).NotTo(BeAnExistingFile())
	})

	It("does nothing on a node that does not mount securityfs", func() {
		Expect(os.RemoveAll(filepath.Join(root, filepath.Dir(profiles)))).To(Succeed())
		Expect(load()).To(MatchError(apparmor.ErrUnavailable))
		Expect(given).NotTo(BeAnExistingFile())
	})

	It("returns the parser's error", func() {
		put(parser, "#!/bin/sh\necho syntax error >&2; exit 1\n")
		Expect(load()).To(MatchError(ContainSubstring("syntax error")))
	})

	It("names the package that an image lacks", func() {
		Expect(os.Remove(filepath.Join(root, parser))).To(Succeed())
		Expect(load()).To(MatchError(ContainSubstring("package apparmor")))
	})
})
