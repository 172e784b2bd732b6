//go:build linux

package sandbox_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestSandbox(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Sandbox")
}

type tree = sandboxtest.Tree

// fixture is a workspace with its sandbox.
type fixture struct {
	*sandbox.Sandbox
	dir, scratch string
}

var backends = []string{sandbox.Bubblewrap, sandbox.Landlock}

func newFixture(files tree) fixture { return newFixtureWith(sandbox.Config{}, files) }

func newFixtureWith(config sandbox.Config, files tree) fixture {
	dir, scratch := files.Create(), tree{}.Create()
	root, err := os.OpenRoot(dir)
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	box := sandbox.New(root, scratch, config)
	DeferCleanup(box.Close)
	return fixture{box, dir, scratch}
}

// command reads regions such as "w:out r:out/keep h:secrets".
func command(regions, script string) sandbox.Command {
	access := map[string]workspace.Access{"w": workspace.Writable, "r": workspace.ReadOnly, "h": workspace.Hidden}
	cmd := sandbox.Command{Argv: []string{"bash", sandbox.ScriptPath}, Script: script, Output: GinkgoWriter}
	for region := range strings.FieldsSeq(regions) {
		letter, path, _ := strings.Cut(region, ":")
		cmd.Regions = append(cmd.Regions, workspace.Region{Path: path, Access: access[letter]})
	}
	return cmd
}

func (f fixture) run(regions, script string) (output string, status int) {
	GinkgoHelper()
	return f.runCommand(command(regions, script))
}

func (f fixture) runCommand(cmd sandbox.Command) (output string, status int) {
	GinkgoHelper()
	var text strings.Builder
	cmd.Output = &text
	status, err := f.Run(context.Background(), cmd)
	Expect(err).To(Succeed())
	return text.String(), status
}

func (f fixture) succeed(regions, script string) string {
	GinkgoHelper()
	output, status := f.run(regions, "set -e\n"+script)
	Expect(status).To(BeZero(), output)
	return output
}

// start runs script until it prints "ready". stop cancels it, and returns the error of Run.
func (f fixture) start(regions, script string) (output *gbytes.Buffer, stop func() error) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	output = gbytes.NewBuffer()
	cmd := command(regions, script)
	cmd.Output = output
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err = f.Run(ctx, cmd)
	}()
	stop = func() error {
		cancel()
		<-done
		return err
	}
	DeferCleanup(func() { _ = stop() })
	Eventually(output).Should(gbytes.Say("ready"))
	return output, stop
}
