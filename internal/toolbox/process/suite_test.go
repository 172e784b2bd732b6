//go:build linux

package process_test

import (
	"context"
	"os"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestProcess(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Process")
}

type tree = sandboxtest.Tree

var interpreters = process.Interpreters{Shell: "bash", Python: "python3"}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

// fixture is a real sandbox on a workspace in which only out is writable, and .env files are hidden.
type fixture struct {
	dir, scratch string
	box          *sandbox.Sandbox
	options      process.Options
}

func newFixture(files tree) *fixture {
	GinkgoHelper()
	f := &fixture{dir: files.Create(), scratch: tree{}.Create()}
	root := must(os.OpenRoot(f.dir))
	DeferCleanup(root.Close)
	f.box = sandbox.New(root, f.scratch, sandbox.Config{})
	f.options = process.Options{
		Base:    sandbox.Command{Regions: []workspace.Region{{Path: "out", Access: workspace.Writable}}, Hidden: workspace.NewGlobs("**/.env")},
		Timeout: time.Minute,
	}
	return f
}

type program interface {
	Run(context.Context, *sandbox.Sandbox, process.Options) (toolboxrpc.Result, error)
}

func (f *fixture) try(p program) (toolboxrpc.Result, error) {
	return p.Run(context.Background(), f.box, f.options)
}

func (f *fixture) run(p program) toolboxrpc.Result {
	GinkgoHelper()
	result := must(f.try(p))
	Expect(result.Text).To(And(Not(BeEmpty()), Satisfy(utf8.ValidString)))
	Expect(len(result.Text)).To(BeNumerically("<", toolboxrpc.MaxResult))
	return result
}
