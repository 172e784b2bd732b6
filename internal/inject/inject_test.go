//go:build linux

package inject_test

import (
	"context"
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/inject"
	"gatehouse.dev/gatehouse/internal/sandbox/sandboxtest"
)

func TestInject(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	RunSpecs(t, "Inject")
}

var _ = Describe("Injection", func() {
	It("gives a bubblewrap that runs in an image with no libraries, and heeds no preload file there", func(ctx context.Context) {
		dir, etc := sandboxtest.Tree{}.Create(), sandboxtest.Tree{"ld.so.preload": "/absent.so\n"}.Create()
		Expect(inject.Into(ctx, dir)).To(Succeed())
		Expect(dir + "/" + inject.Toolbox).To(BeARegularFile())
		args := append([]string{"--unshare-all", "--ro-bind", dir, dir, "--ro-bind", etc, "/etc"}, inject.Bwrap(dir+"/"+inject.Toolbox)...)
		Expect(exec.CommandContext(ctx, "bwrap", append(args, "--version")...).CombinedOutput()).To(MatchRegexp(`^bubblewrap [0-9.]+\n$`))
	})

	It("is not found beside a program that was not injected", func() {
		Expect(inject.Bwrap(sandboxtest.Tree{}.Create() + "/" + inject.Toolbox)).To(BeNil())
	})

	It("says what to do without bubblewrap", func(ctx context.Context) {
		GinkgoT().Setenv("PATH", "")
		Expect(inject.Into(ctx, sandboxtest.Tree{}.Create())).To(MatchError(ContainSubstring("agent image")))
	})
})
