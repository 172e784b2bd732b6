package policycmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/client/replay"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
)

// The values of --fail-on, beside the two directions.
const (
	failOnAny      = "any"
	failOnUnjudged = "unjudged"
)

var failOnValues = []string{replay.Looser, replay.Stricter, failOnAny, failOnUnjudged}

type replayCommand struct {
	history
	failOn    []string
	anyPolicy bool
	examples  int
	output    terminal.Format
}

// NewReplay returns the command replay.
func NewReplay(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &replayCommand{history: history{Streams: streams, cluster: cluster}}
	cmd := &cobra.Command{
		Use:   "replay -f FILE [-l SELECTOR | --journal FILE...]",
		Short: "List the recorded calls whose verdict a changed policy would change",
		Long: `Judge the calls of finished runs under the policies in the files, and list the verdicts that would change.
Nothing is run. With --journal, no cluster is needed.

Each run is judged by the ToolPolicy of the name that it had, and by the ClusterToolPolicies in the files.

The exit status is 1 if --fail-on is met, if no call could be judged, or if a run's archive cannot be read.
--fail-on looser is also met if a call that was blocked or asked about cannot be judged.
The exit status is 2 for a bad policy or a bad journal file.`,
		Example: `  kubectl gatehouse replay -f policy.yaml -l team=web
  kubectl gatehouse replay -f policies/ --journal journals/ --fail-on looser`,
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := c.checkFlags(cmd); err != nil {
				return err
			}
			if err := c.open(cmd, words); err != nil {
				return err
			}
			return c.run(cmd.Context())
		},
	}
	c.addFlags(cmd)
	cmd.Flags().StringSliceVar(&c.failOn, "fail-on", nil, "exit with 1 if a verdict is looser, is stricter, has any change, or a call is unjudged; several may be given")
	cli.CompleteChoices(cmd, "fail-on", failOnValues...)
	cmd.Flags().BoolVar(&c.anyPolicy, "any-policy", false, "judge every run by the one ToolPolicy in the files, whichever policy it had")
	cmd.Flags().IntVar(&c.examples, "examples", 3, "how many different calls to show for each rule")
	cli.AddFormatFlag(cmd, &c.output)
	return cmd
}

func (c *replayCommand) checkFlags(cmd *cobra.Command) error {
	// An empty value, as from a variable that is not set, must not turn the gate off.
	isEmpty := cmd.Flags().Changed("fail-on") && len(c.failOn) == 0
	if isEmpty || slices.ContainsFunc(c.failOn, func(value string) bool { return !slices.Contains(failOnValues, value) }) {
		return fmt.Errorf("--fail-on is %q; use looser, stricter, any or unjudged", strings.Join(c.failOn, ","))
	}
	if c.examples < 0 {
		return errors.New("--examples is negative; give 0 or more")
	}
	return nil
}

func (c *replayCommand) run(ctx context.Context) error {
	policies, err := c.policies(ctx)
	if err != nil {
		return err
	}
	judge, report := replay.NewJudge(policies, replayAdvice), replay.NewReport(c.examples)
	totals, err := c.read(ctx, func(call *recorded.Call) error {
		verdict, whyNot := judge.Verdict(call)
		report.Add(call, verdict, whyNot)
		return nil
	})
	if err != nil {
		return err
	}
	report.Finish(totals)
	return cmp.Or(c.PrintAs(c.output, report, replayText(report)), c.unreadError(), c.failure(report))
}

// policies gives each ToolPolicy its runs. A candidate takes the place of the policy that it would replace.
func (c *replayCommand) policies(ctx context.Context) (replay.Policies, error) {
	policies := replay.Policies{Own: map[string]*policy.Policy{}}
	filed, err := c.loadOnce()
	if err != nil {
		return policies, err
	}
	policies.Guardrails, policies.Inactive = c.guardrails(ctx, filed)
	own := slices.DeleteFunc(filed, func(p filedPolicy) bool { return p.Cluster })
	if len(own) == 1 && (c.anyPolicy || own[0].Audit && own[0].CandidateFor == "") {
		policies.ForAll = own[0].Enforced()
		return policies, nil
	}
	if c.anyPolicy {
		return policies, fmt.Errorf("--any-policy needs one ToolPolicy, and the files have %d", len(own))
	}
	for _, p := range own {
		if !p.Audit {
			policies.Own[p.Name] = p.Policy
		}
	}
	for _, p := range own {
		switch {
		case !p.Audit:
		case p.CandidateFor == "" || policies.Own[p.CandidateFor] != nil:
			c.Notef("warning: %s is in Audit, so it changes no verdict; to replay it, give no other ToolPolicy\n", p.Name)
		default:
			policies.Own[p.CandidateFor] = p.Enforced()
		}
	}
	return policies, nil
}

// failure returns the error that makes the exit status 1, or nil.
func (c *replayCommand) failure(r *replay.Report) error {
	failsOn := func(values ...string) bool {
		return slices.ContainsFunc(c.failOn, func(value string) bool { return slices.Contains(values, value) })
	}
	doubtful, reasons := r.MayBeLooser()
	switch {
	case r.Calls == 0 && c.kube != nil:
		return cli.Fail(fmt.Errorf("nothing was judged, as no finished run in the namespace %s that was selected made a call; check -n and -l", c.kube.Namespace))
	case r.Calls == 0:
		return cli.Fail(errors.New("nothing was judged, as the journals have no calls"))
	case r.Calls == r.Unjudged:
		return cli.Fail(fmt.Errorf("nothing was judged: %s", terminal.OneLine(r.NotJudged[0].Reason)))
	case r.Looser > 0 && failsOn(replay.Looser, failOnAny):
		return cli.Fail(fmt.Errorf("%s would be looser", recorded.Count(r.Looser, "verdict")))
	case doubtful > 0 && failsOn(replay.Looser, failOnAny):
		return cli.Fail(fmt.Errorf("%s that blocked or asked could not be judged, and may be looser: %s",
			recorded.Count(doubtful, "verdict"), terminal.OneLine(strings.Join(reasons, ". Also, "))))
	case r.Stricter > 0 && failsOn(replay.Stricter, failOnAny):
		return cli.Fail(fmt.Errorf("%s would be stricter", recorded.Count(r.Stricter, "verdict")))
	case r.Unjudged+r.Incomplete == 0:
		return nil
	}
	missing := fmt.Sprintf("not everything was judged: %s, and %s", recorded.Count(r.Unjudged, "unjudged call"), recorded.Count(r.Incomplete, "incomplete journal"))
	if failsOn(failOnUnjudged) {
		return cli.Fail(errors.New(missing))
	}
	if len(c.failOn) > 0 {
		c.Notef("warning: %s; add --fail-on unjudged to fail on that\n", missing)
	}
	return nil
}
