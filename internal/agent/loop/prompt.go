package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// systemPrompt returns the run's instructions, followed by facts about the workspace, the sandbox and the outputs.
// The prompt changes only with the policy, so that providers can cache it.
func (l *Loop) systemPrompt(gate *policy.Gate) string {
	spec, hosts := l.Session.Spec, strings.Join(gate.Hosts(), ", ")
	facts := []string{
		"You work in the directory " + workspace.Root + ", with tools. Give paths relative to it.",
		"A policy judges each call. If a call is refused or rejected, do not try to get the same effect another way.",
	}
	if slices.ContainsFunc(gate.Tools(), func(t tool.Tool) bool { return t.Category == tool.Execute && t.Program == nil }) {
		network := "with no network."
		if invoke.HasProxy(gate) {
			network = "whose HTTP proxy, already set up, reaches only: " + hosts + "."
		}
		facts = append(facts, "Processes run in a sandbox "+network, dispatch.WriteAdvice(gate))
	}
	if _, exists := gate.Tool(tool.FetchURL); exists {
		facts = append(facts, tool.FetchURL+" reaches only: "+cmp.Or(hosts, "nothing")+".")
	}
	facts = append(facts, describeKept(spec, l.Outputs.UsesS3())...)
	if note := l.Workdir.UnwritableNote(); note != "" {
		facts = append(facts, note)
	}
	facts = append(facts, "A reply without tool calls ends the run, and is your answer.")
	if offersNotDone(gate) {
		facts = append(facts, notDonePrompt)
	}
	if spec.Verify != nil {
		facts = append(facts, "The answer counts only if this command then passes in the workspace: `"+spec.Verify.Command+"`.")
	}
	if spec.PullRequest() != nil {
		facts = append(facts, describePullRequest(spec))
	}
	if spec.OutputSchema != nil {
		facts = append(facts, "The answer must be one JSON value, and nothing else, that fits this JSON Schema: "+string(spec.OutputSchema.Raw))
	}
	return strings.TrimSpace(spec.Instructions + "\n\n" + strings.Join(facts, " "))
}

// describePullRequest says what becomes of the model's changes and of its answer.
func describePullRequest(spec *v1alpha1.AgentRunSpec) string {
	const changes = "When you finish, your changes become one commit in a pull request, so you need not commit, push or open one yourself. "
	if spec.OutputSchema != nil {
		return changes + "If your answer has the fields title and description, the commit and the pull request get them."
	}
	return changes + "The first line of your answer is its title: say in under 72 characters what the change does. " +
		"The rest is its description, for a reviewer who has not seen this conversation."
}

// describeKept says which of the model's files outlast the run.
func describeKept(spec *v1alpha1.AgentRunSpec, usesS3 bool) (facts []string) {
	paths := strings.Join(spec.OutputPaths(), ", ")
	switch {
	case spec.Git() != nil:
		facts = append(facts, "Your changes to the files that are checked out when you finish are kept as a patch, committed or not, "+
			"except environments, caches and untracked files that .gitignore names. Other branches and stashes are no part of it, and are kept apart if they fit.")
	case paths != "":
		facts = append(facts, "The files that you create or change in the workspace are kept, except environments and caches.")
	default:
		return []string{"Outside its volumes, the workspace is not kept when you finish."}
	}
	if paths != "" {
		facts = append(facts, "Your outputs, all of which are kept, go in: "+paths+".")
	}
	if !usesS3 {
		facts = append(facts, fmt.Sprintf("What is kept must fit in %d MB, compressed.", outputs.MaxBytes/1_000_000))
	}
	return facts
}

func describeTools(gate *policy.Gate) ([]model.Tool, error) {
	var tools []model.Tool
	for _, t := range OfferedTools(gate) {
		parameters, err := json.Marshal(t.Parameters())
		if err != nil {
			return nil, fmt.Errorf("describing the tool %s: %w", t.Name, err)
		}
		tools = append(tools, model.Tool{Name: t.Name, Description: t.Description, Parameters: parameters})
	}
	return tools, nil
}
