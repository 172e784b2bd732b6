package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

const shortRuns = 15

// shortRuns alternates between a run of one call, a bare pod with the same spec and a Job, each on an idle node.
func (c cluster) shortRuns(ctx context.Context) ([]row, error) {
	template, err := c.podTemplateOf(ctx, scriptedSpec("short"))
	if err != nil {
		return nil, err
	}
	var starts, ends, barePods, jobs []time.Duration
	var most writeCounts
	for i := range shortRuns {
		name := fmt.Sprint("short-", i)
		run, err := c.shortRun(ctx, name)
		if err != nil {
			return nil, err
		}
		bare, err := c.bareStart(ctx, name, template)
		if err != nil {
			return nil, err
		}
		job, err := c.jobTime(ctx, name, plainJob(template.Spec.Containers[0].Image))
		if err != nil {
			return nil, err
		}
		starts, ends, barePods, jobs = append(starts, run.start), append(ends, run.end), append(barePods, bare), append(jobs, job)
		if run.writes.counted() > most.counted() {
			most = run.writes
		}
	}
	return []row{
		medianRow("apply to the first model request / a bare pod starting", starts, barePods, 1.3),
		medianRow("apply to Finished, one call / a Job that runs true", ends, jobs, 0.4),
		most.row("API writes for a short run, the most of any", 8),
	}, nil
}

type shortRun struct {
	start, end time.Duration
	writes     writeCounts
}

func (c cluster) shortRun(ctx context.Context, name string) (measured shortRun, _ error) {
	audit, err := openAudit()
	if err != nil {
		return measured, err
	}
	defer audit.close()
	run := &v1alpha1.AgentRun{ObjectMeta: named(name), Spec: scriptedSpec("short")}
	run.Spec.Prompt = name
	run, sent, err := createAndWait(ctx, c, &v1alpha1.AgentRunList{}, run, finished)
	if err != nil {
		return measured, err
	}
	measured.end = time.Since(sent)
	if status := run.Status; status.Phase != v1alpha1.RunSucceeded || status.Usage.ToolCalls != 1 {
		return measured, fmt.Errorf("the run %s ended as %s after %d calls", name, status.Phase, status.Usage.ToolCalls)
	}
	asked, err := c.firstRequest(ctx, "short", name)
	if err != nil {
		return measured, err
	}
	measured.start = asked.Sub(sent)
	// The manager's last write is to delete the pod.
	if err := c.deleteAndWait(ctx); err != nil {
		return measured, err
	}
	measured.writes, err = audit.countWrites()
	return measured, err
}

func finished(run *v1alpha1.AgentRun) bool { return run.Status.Phase.Final() }

// firstRequest returns when the model first received a prompt. The node shares our clock.
func (c cluster) firstRequest(ctx context.Context, name, prompt string) (time.Time, error) {
	body, err := c.typed.CoreV1().Services(namespace).ProxyGet("http", "scripted-model", "8080", "/requests/"+name, nil).DoRaw(ctx)
	if err != nil {
		return time.Time{}, fmt.Errorf("asking the model for its requests: %w", err)
	}
	var requests []script.Request
	if err := json.Unmarshal(body, &requests); err != nil {
		return time.Time{}, err
	}
	for _, request := range requests {
		if request.Messages[0].Text == prompt {
			return request.Time, nil
		}
	}
	return time.Time{}, fmt.Errorf("the model never heard %q", prompt)
}
