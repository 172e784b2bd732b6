//go:build linux

package inject_test

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/inject"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestInject(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	RunSpecs(t, "Inject")
}

var _ = Describe("Injection", func() {
	It("gives a bubblewrap that runs in an image with no libraries, and ignores the preload file there", func(ctx context.Context) {
		dir, etc := sandboxtest.Tree{}.Create(), sandboxtest.Tree{"ld.so.preload": "/absent.so\n"}.Create()
		Expect(inject.Into(ctx, dir)).To(Succeed())
		Expect(dir + "/" + inject.Toolbox).To(BeARegularFile())

		image := []string{"--unshare-all", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--ro-bind", dir, "/injected", "--ro-bind", etc, "/etc"}
		injected := strings.Fields(strings.ReplaceAll(strings.Join(inject.Bwrap(dir+"/"+inject.Toolbox), " "), dir, "/injected"))
		sandbox := []string{"--unshare-all", "--dev", "/dev", "--ro-bind", "/injected", "/injected"}
		out, err := exec.CommandContext(ctx, "bwrap", slices.Concat(image, injected, sandbox, injected, []string{"--version"})...).CombinedOutput()
		Expect(string(out)).To(MatchRegexp(`^bubblewrap [0-9.]+\n$`))
		Expect(err).To(Succeed())
	})

	It("is not found beside a program that was not injected", func() {
		Expect(inject.Bwrap(sandboxtest.Tree{}.Create() + "/" + inject.Toolbox)).To(BeNil())
	})

	It("says what to do without bubblewrap", func(ctx context.Context) {
		GinkgoT().Setenv("PATH", "")
		Expect(inject.Into(ctx, sandboxtest.Tree{}.Create())).To(MatchError(ContainSubstring("agent image")))
	})
})
