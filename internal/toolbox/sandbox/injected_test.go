//go:build linux

package sandbox_test

import (
	"context"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// The spec runs a second time where there is such a volume, as only a mount namespace can provide one.
var _ = It("A volume below a system directory cannot be read", func(ctx context.Context) {
	const volume, inside = "/usr/share", "SANDBOX_TEST_INJECTED"
	if os.Getenv(inside) != "" {
		Expect(os.ReadFile(volume + "/token")).To(BeEquivalentTo("SECRET"))
		for _, backend := range backends {
			output, _ := newFixtureWith(sandbox.Config{Backend: backend}, nil).run("", "ls /usr "+volume+"; cat "+volume+"/token")
			Expect(output).To(And(ContainSubstring("bin\n"), Not(MatchRegexp("(?m)SECRET|^token"))), backend)
		}
		return
	}
	program, err := os.Open("/proc/self/exe")
	Expect(err).To(Succeed())
	DeferCleanup(program.Close)
	again := exec.CommandContext(ctx, "bwrap", "--dev-bind", "/", "/", "--bind", tree{"token": "SECRET"}.Create(), volume,
		"--setenv", inside, "1", "/proc/self/fd/3", "-ginkgo.no-color", "-ginkgo.focus", CurrentSpecReport().LeafNodeText)
	again.ExtraFiles = []*os.File{program}
	output, err := again.CombinedOutput()
	Expect(err).To(Succeed(), string(output))
	Expect(string(output)).To(ContainSubstring("Ran 1 of"))
})
