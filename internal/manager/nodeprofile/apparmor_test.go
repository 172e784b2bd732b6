//go:build linux

package nodeprofile_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/manager/nodeprofile"
)

// The node is a directory, and its parser a script that keeps its input. No kernel is involved.
var _ = Describe("LoadAppArmor", func() {
	const parser, profiles = "sbin/apparmor_parser", "sys/kernel/security/apparmor/profiles"
	var root, given string
	put := func(name, content string) {
		name = filepath.Join(root, name)
		Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
		Expect(os.WriteFile(name, []byte(content), 0o755)).To(Succeed())
	}
	load := func() error { return nodeprofile.LoadAppArmor(context.Background(), root) }
	BeforeEach(func() {
		root = GinkgoT().TempDir()
		given = filepath.Join(root, parser+".input")
		put("sys/module/apparmor/parameters/enabled", "Y\n")
		put(profiles, "other-"+nodeprofile.AppArmorName+" (enforce)\n")
		put(parser, "#!/bin/sh\ncat >\"$0.input\"\n")
	})

	It("adds the userns rule only for a parser that supports it", func() {
		Expect(load()).To(Succeed())
		Expect(os.ReadFile(given)).To(And(ContainSubstring("abi/3.0"), ContainSubstring(" pivot_root,"), Not(ContainSubstring("userns,"))))
		put("etc/apparmor.d/abi/4.0", "")
		Expect(load()).To(Succeed())
		Expect(os.ReadFile(given)).To(And(ContainSubstring("abi/4.0"), ContainSubstring("userns,")))
	})

	It("leaves a loaded profile alone, unless it is not enforced", func() {
		put(profiles, nodeprofile.AppArmorName+" (enforce)\n")
		Expect(load()).To(Succeed())
		Expect(given).NotTo(BeAnExistingFile())
		put(profiles, nodeprofile.AppArmorName+" (complain)\n")
		Expect(load()).To(Succeed())
		Expect(given).To(BeAnExistingFile())
	})

	It("does nothing on a node without AppArmor", func() {
		put("sys/module/apparmor/parameters/enabled", "N\n")
		Expect(load()).To(MatchError(nodeprofile.ErrNoAppArmor))
		Expect(given).NotTo(BeAnExistingFile())
	})

	It("returns the parser's error", func() {
		put(parser, "#!/bin/sh\necho syntax error >&2; exit 1\n")
		Expect(load()).To(MatchError(ContainSubstring("syntax error")))
	})
})
