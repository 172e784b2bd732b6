package policy

import (
	"encoding/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// savedQuestion is the stored form of a Question. Stored runs depend on it: add fields, but never rename or remove
// one.
type savedQuestion struct {
	Approvers      *v1alpha1.Approvers `json:"approvers,omitempty"`
	NoSelfApproval bool                `json:"noSelfApproval,omitempty"`
	Required       int32               `json:"required,omitempty"`
	Policy         string              `json:"policy,omitempty"`
	Tool           string              `json:"tool"`
	// Causes are pairs of a rule and a program.
	Causes [][2]string `json:"causes,omitempty"`
	// Once limits an approval to this call and to calls whose arguments have the same Digest.
	Once   bool   `json:"once,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// MarshalJSON stores the fields that decide what an approval of the question covers. It drops the fields that are
// only displayed.
func (q Question) MarshalJSON() ([]byte, error) {
	saved := savedQuestion{
		Approvers: q.Approvers, NoSelfApproval: q.NoSelfApproval, Policy: q.policy, Tool: q.Scope.tool,
		Once: q.Scope.exact, Digest: q.Scope.digest, Required: q.Required,
	}
	for _, c := range q.Scope.causes {
		saved.Causes = append(saved.Causes, [2]string{c.rule, c.program})
	}
	return json.Marshal(saved)
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (q *Question) UnmarshalJSON(data []byte) error {
	var saved savedQuestion
	err := json.Unmarshal(data, &saved)
	*q = Question{
		Approvers: saved.Approvers, NoSelfApproval: saved.NoSelfApproval, Required: saved.Required, policy: saved.Policy,
		Scope: Scope{tool: saved.Tool, exact: saved.Once, digest: saved.Digest},
	}
	for _, pair := range saved.Causes {
		q.Scope.causes = append(q.Scope.causes, cause{rule: pair[0], program: pair[1]})
	}
	return err
}
