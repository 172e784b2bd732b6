package metrics

import (
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	// maxRules bounds the series of a namespace, whose users choose the names of policies and rules.
	maxRules = 100
	// otherRule is the label of all further policies and rules. It is not a valid name for either.
	otherRule = "_other"
)

type rule struct {
	policy, name string
	audit        bool
}

func ruleOf(counts v1alpha1.RuleVerdicts) rule { return rule{counts.Policy, counts.Rule, counts.Audit} }

func countRules(namespace string, before, after []v1alpha1.RuleVerdicts) {
	earlier := map[rule]v1alpha1.Verdicts{}
	for _, counts := range before {
		earlier[ruleOf(counts)] = counts.Verdicts
	}
	for _, counts := range after {
		was, is := earlier[ruleOf(counts)], counts.Verdicts
		if was == is {
			continue
		}
		r, series := rules.label(namespace, ruleOf(counts)), ruleVerdicts
		if r.audit {
			series = auditVerdicts
		}
		// Most rules give only one verdict, and get no series for the others.
		count := func(verdict v1alpha1.Action, was, is int32) {
			if is > was {
				add(series, was, is, namespace, r.policy, r.name, string(verdict))
			}
		}
		count(v1alpha1.ActionAllow, was.Allow, is.Allow)
		count(v1alpha1.ActionApprove, was.Approve, is.Approve)
		count(v1alpha1.ActionBlock, was.Block, is.Block)
	}
}

var rules = ruleLabels{own: map[string]map[rule]bool{}}

// ruleLabels gives the first maxRules rules that give a verdict in a namespace a label value of their own.
type ruleLabels struct {
	mu  sync.Mutex
	own map[string]map[rule]bool
}

func (l *ruleLabels) label(namespace string, r rule) rule {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own[namespace] == nil {
		l.own[namespace] = map[rule]bool{}
	}
	if !l.own[namespace][r] && len(l.own[namespace]) >= maxRules {
		return rule{otherRule, otherRule, r.audit}
	}
	l.own[namespace][r] = true
	return r
}

func (l *ruleLabels) forget(namespace string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.own, namespace)
}
