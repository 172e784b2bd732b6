package approvalview

import (
	"cmp"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Item names the batch item of an Approval's run by its index and values, or returns "" if the run has none.
func Item(a *v1alpha1.Approval) string {
	item := strings.TrimPrefix(a.Spec.Request.Context.Item, a.Labels[v1alpha1.BatchLabel]+", item ")
	return cmp.Or(item, a.Labels[v1alpha1.ItemLabel])
}

// RuleNames names the rules that asked. An Approval of an older agent has only its reason.
func RuleNames(a *v1alpha1.Approval) string {
	if a.Spec.Request.Question != nil {
		return "question"
	}
	var names []string
	for _, rule := range a.Spec.Request.Rules {
		names = append(names, rule.Rule)
	}
	return cmp.Or(strings.Join(names, ","), a.Spec.Request.Reason)
}
