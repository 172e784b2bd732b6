//go:build linux

package plugin_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"gatehouse.dev/gatehouse/internal/plugin"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "CLI")
}

const samples = "../../config/samples/"

type tree = sandboxtest.Tree

// outcome is what a command left.
type outcome struct {
	Status   int
	Out, Err string
}

func runOn(in io.Reader, out io.Writer, args ...string) outcome {
	var stderr strings.Builder
	status := plugin.Run(context.Background(), args, genericiooptions.IOStreams{In: in, Out: out, ErrOut: &stderr})
	return outcome{Status: status, Err: stderr.String()}
}

func runWith(input string, args ...string) outcome {
	var stdout strings.Builder
	o := runOn(strings.NewReader(input), &stdout, args...)
	o.Out = stdout.String()
	return o
}

func run(args ...string) outcome { return runWith("", args...) }

// ends matches an outcome by its status and by expressions for its two streams.
func ends(status int, stdout, stderr string) OmegaMatcher {
	return WithTransform(func(o outcome) []any { return []any{o.Status, o.Out, o.Err} },
		HaveExactElements(Equal(status), MatchRegexp(stdout), MatchRegexp(stderr)))
}

const nothing = "^$"

func object(kind, spec string) string {
	return "---\napiVersion: gatehouse.dev/v1alpha1\nkind: " + kind + "\nmetadata: {name: p}\nspec: " + spec + "\n"
}

func file(content string) string { return tree{"file.yaml": content}.Create() + "/file.yaml" }

func policyFile(spec string) string { return file(object("ToolPolicy", spec)) }

// writesOut allows writes in out and all processes, blocks writes in locked, and asks for the rest.
const writesOut = `{profile: coding, sandbox: {hidden: ["**/.env"]}, gating: {default: approve, rules: [
  {categories: [write], inside: [locked], action: block, message: "Keep\e[2J out."},
  {categories: [write], inside: [out], action: allow},
  {categories: [read, execute], action: allow}]}}`
