package dispatch

import "gatehouse.dev/gatehouse/internal/policy"

// AsksAnew reports whether a later policy's verdict on an authorized publication has a question that people have not answered.
func (d *Dispatcher) AsksAnew(id string, current Policy, verdict policy.Verdict) bool {
	answer, _ := d.history.publication(id)
	c := call{verdict: verdict, approvals: approvals{Grants: answer.Grants}}
	_, unanswered := c.nextQuestion(current)
	return unanswered
}
