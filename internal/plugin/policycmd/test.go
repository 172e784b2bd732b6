package policycmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
)

type testCommand struct {
	terminal.Streams
	files  policyFiles
	output terminal.Format
}

// testReport is the outcome of all tests.
type testReport struct {
	Policies []policyReport `json:"policies"`
	Passed   int            `json:"passed"`
	Failed   int            `json:"failed"`
}

type policyReport struct {
	File     string   `json:"file"`
	Name     string   `json:"name"`
	Tests    int      `json:"tests"`
	Failures []string `json:"failures,omitempty"`
}

// NewTest returns the test command.
func NewTest(streams terminal.Streams) *cobra.Command {
	c := &testCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:   "test -f FILE",
		Short: "Run the spec.tests of each policy",
		Long: `Validate each policy and run its spec.tests, as admission does.

The exit status is 1 if a test fails, and 2 if a policy is malformed or there is none.`,
		Example: "  kubectl gatehouse test -f policies/",
		RunE: func(_ *cobra.Command, words []string) error {
			if len(words) > 0 {
				return fmt.Errorf("test takes no argument %q; put -f before each file, or name their directory", words[0])
			}
			return c.run()
		},
	}
	c.files.addFlag(cmd)
	cli.AddFormatFlag(cmd, &c.output)
	return cmd
}

func (c *testCommand) run() error {
	// The valid policies are tested even beside a malformed one, so that one run shows every fault.
	policies, loadErr := c.files.load(c.Streams, compileForTest)
	if len(policies) == 0 {
		return loadErr
	}
	var report testReport
	for _, p := range policies {
		total, failures := p.Test()
		entry := policyReport{File: p.file, Name: p.Name, Tests: total}
		for _, failed := range failures {
			entry.Failures = append(entry.Failures, failed.Error())
		}
		report.Policies = append(report.Policies, entry)
		report.Passed += max(0, total-len(failures))
		report.Failed += len(failures)
	}
	err := c.PrintAs(c.output, report, report.text())
	switch {
	case loadErr != nil:
		return loadErr
	case report.Failed > 0:
		return cli.Fail(fmt.Errorf("%d of %d tests failed", report.Failed, report.Passed+report.Failed))
	default:
		return err
	}
}

// compileForTest is like admit, but accepts a policy whose tests fail, so that the report can list them.
func compileForTest(source manifest.Policy) (*policy.Policy, field.ErrorList) {
	p, errs := policy.Compile(source.JSON)
	if len(errs) > 0 || len(p.Dead) > 0 {
		return admit(source)
	}
	return p, nil
}

func (r testReport) text() string {
	var b strings.Builder
	for _, p := range r.Policies {
		origin := terminal.OneLine(p.File + ": " + p.Name)
		switch {
		case p.Tests == 0:
			fmt.Fprintf(&b, "ok    %s: no tests\n", origin)
		case len(p.Failures) == 0:
			fmt.Fprintf(&b, "ok    %s: %d passed\n", origin, p.Tests)
		}
		for _, failed := range p.Failures {
			fmt.Fprintf(&b, "FAIL  %s: %s\n", origin, terminal.OneLine(failed))
		}
	}
	fmt.Fprintf(&b, "%d passed, %d failed\n", r.Passed, r.Failed)
	return b.String()
}
