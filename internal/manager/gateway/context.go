package gateway

import (
	"net/url"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/text"
)

// These limits keep what explains a call short enough to read at a glance.
const (
	maxFact      = 300
	maxModelSaid = 1000
	maxRules     = 10
)

// contextOf says what a run is for. Only the model's words come from the agent.
func contextOf(run *v1alpha1.AgentRun, ask gatewayrpc.Ask) v1alpha1.ApprovalContext {
	return v1alpha1.ApprovalContext{
		Task:       text.Line(run.Spec.Prompt, maxFact),
		Requester:  text.Line(run.Annotations[v1alpha1.CreatorAnnotation], maxFact),
		Repository: text.Line(repositoryOf(run), maxFact),
		Item:       text.Line(itemOf(run), maxFact),
		ModelSaid:  text.Line(ask.ModelSaid, maxModelSaid),
	}
}

// repositoryOf returns the URL of a run's repository, without the parts that can hold a credential.
func repositoryOf(run *v1alpha1.AgentRun) string {
	source := run.Spec.Git()
	if source == nil {
		return ""
	}
	address, err := url.Parse(source.URL)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

func itemOf(run *v1alpha1.AgentRun) string {
	origin := owned.Origin(run)
	batch, index := origin[v1alpha1.BatchLabel], origin[v1alpha1.ItemLabel]
	if batch == "" || index == "" {
		return ""
	}
	return strings.TrimSuffix(batch+", item "+index+": "+run.Annotations[v1alpha1.ItemAnnotation], ": ")
}

func escapeRules(rules []v1alpha1.AskingRule) (escaped []v1alpha1.AskingRule) {
	for _, rule := range rules[:min(len(rules), maxRules)] {
		escaped = append(escaped, v1alpha1.AskingRule{
			Policy: text.Line(rule.Policy, maxFact), Rule: text.Line(rule.Rule, maxFact), Message: text.Line(rule.Message, maxLine),
		})
	}
	return escaped
}
