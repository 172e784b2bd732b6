package policies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/client/replay"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/policy"
)

const (
	// replayTime is when a replay stops, and reports what it has.
	replayTime  = 25 * time.Second
	maxArchive  = 64 << 20
	maxExamples = 3
	defaultRuns = 20
	maxRuns     = 200
)

var runChoices = []string{"5", strconv.Itoa(defaultRuns), "50", strconv.Itoa(maxRuns)}

// Every run is judged by one ToolPolicy, so the other reasons do not occur.
var replayAdvice = replay.Advice{MissingGuardrail: ", and it has been deleted or you may not list it"}

// replayRequest asks what an edited copy would have changed.
type replayRequest struct {
	stored, edited *object
	with, runs     string
}

// replayed is the outcome of a replay.
type replayed struct {
	*replay.Report
	Namespace string
	// Of says whose runs these are. Found counts them all, and Chosen those that were to be read.
	Of            string
	Found, Chosen int
	// Notes say what may make the result differ from what runs would get.
	Notes []string
}

func (q replayRequest) run(ctx context.Context, c *client.Client) (*replayed, error) {
	limit, err := strconv.Atoi(cmp.Or(q.runs, strconv.Itoa(defaultRuns)))
	switch {
	case err != nil || limit < 1 || limit > maxRuns:
		return nil, web.BadInput("a replay reads from 1 to %d runs: choose such a number, or use kubectl gatehouse replay for more", maxRuns)
	case q.stored.isCluster() && q.with == "":
		return nil, web.BadInput("name the ToolPolicy whose runs to replay under this guardrail")
	}
	ctx, cancel := context.WithTimeout(ctx, replayTime)
	defer cancel()
	policies, err := policiesWith(ctx, c, q.edited, q.with)
	if err != nil {
		return nil, err
	}
	judge, err := q.judgeOf(policies)
	if err != nil {
		return nil, err
	}
	own := q.stored
	if own.isCluster() {
		own = policies.own
	}
	c, name := c.In(own.Metadata.Namespace), governed(own)
	runs, found, err := c.RecentFinishedRuns(ctx, limit, func(run *v1alpha1.AgentRun) bool {
		hasStarted := run.Status.StartTime != nil || run.Status.Outputs != nil
		return hasStarted && (name == "" || run.Spec.PolicyRef != nil && run.Spec.PolicyRef.Name == name)
	})
	if err != nil {
		return nil, err
	}
	result := &replayed{Namespace: c.Namespace, Of: "the namespace " + c.Namespace, Found: found, Chosen: len(runs), Notes: slices.Concat(policies.notes, policies.Unknown)}
	if name != "" {
		result.Of = v1alpha1.ToolPolicyKind + "/" + name
	}
	result.read(ctx, c, judge, runs)
	return result, nil
}

// governed returns the name in the policyRef of a ToolPolicy's runs. It is empty for a candidate that is tried on every run.
func governed(o *object) string {
	switch {
	case !o.inAudit():
		return o.Metadata.Name
	case o.Spec.CandidateFor != nil:
		return o.Spec.CandidateFor.Name
	}
	return ""
}

func (q replayRequest) judgeOf(policies runPolicies) (*replay.Judge, error) {
	own, guardrails, err := policies.load()
	tried := replay.Policies{ForAll: own, Guardrails: slices.DeleteFunc(guardrails, func(p *policy.Policy) bool { return p.Audit })}
	// The judge doubts a verdict that a guardrail gave unless it knows of that guardrail. The copy may have a new name.
	for _, o := range slices.Concat(policies.Applied, policies.passedOver, []*object{q.stored}) {
		if o.isCluster() && !slices.ContainsFunc(tried.Guardrails, func(p *policy.Policy) bool { return p.Name == o.cited() }) {
			tried.Inactive = append(tried.Inactive, o.cited())
		}
	}
	return replay.NewJudge(tried, replayAdvice), err
}

func (r *replayed) read(ctx context.Context, c *client.Client, judge *replay.Judge, runs []*v1alpha1.AgentRun) {
	r.Report = replay.NewReport(maxExamples)
	reader := &recorded.Reader{Visit: func(call *recorded.Call) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		now, whyNot := judge.Verdict(call)
		r.Add(call, now, whyNot)
		return nil
	}}
	for i, run := range runs {
		if stored := run.Status.Outputs; stored != nil && stored.Bytes > maxArchive {
			reader.NoteGap(run.Name, fmt.Sprintf("its archive is larger than %d MiB, so only kubectl gatehouse replay reads it", maxArchive>>20))
			continue
		}
		err := reader.ReadRun(ctx, c, run)
		if err != nil && ctx.Err() != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("The replay stopped after %s, with %d of %d runs read to their end. Choose fewer runs, or use kubectl gatehouse replay.", replayTime, i, len(runs)))
			break
		}
		if err != nil {
			reader.NoteGap(run.Name, err.Error())
		}
	}
	r.Finish(reader.Totals)
}

func (r *replayed) title() string {
	switch changed := r.Looser + r.Stricter; {
	case r.Found == 0:
		return "There is no run to replay"
	case r.Calls == r.Unjudged:
		return "No call could be judged"
	case changed > 0:
		return view.Count(changed, "verdict") + " would change"
	case r.Unjudged+r.Incomplete > 0 || r.Runs < r.Chosen:
		return "No verdict would change, of those that could be judged"
	}
	return "No verdict would change"
}

func (r *replayed) scope() string {
	switch r.Found {
	case 0:
		return "No run of " + r.Of + " has finished, or all have been deleted."
	case r.Chosen:
		return fmt.Sprintf("%s in %s of %s.", view.Count(r.Calls, "call"), view.Count(r.Found, "finished run"), r.Of)
	}
	return fmt.Sprintf("%s in the latest %d of %d finished runs of %s.", view.Count(r.Calls, "call"), r.Chosen, r.Found, r.Of)
}

// splitGap returns the run and the cause in an entry of Totals.Gaps.
func splitGap(gap string) (run, cause string) {
	run, cause, _ = strings.Cut(gap, ": ")
	return run, cause
}
