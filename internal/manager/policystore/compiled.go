package policystore

import (
	"crypto/sha256"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"gatehouse.dev/gatehouse/internal/policy"
)

// compiled caches the results of policy.Load by the policy's content. Many runs share a policy, and loading one
// compiles its conditions and runs its tests.
var compiled = lru.New(256)

type loaded struct {
	policy *policy.Policy
	errs   field.ErrorList
}

// Gate compiles the policies into a gate. It fails if a policy in force is invalid.
func (p Policies) Gate() (*policy.Gate, error) {
	gate, err := policy.LoadGateWith(load, p.Objects, false)
	if err != nil {
		return nil, err
	}
	return gate.WithCandidates(policy.LoadCandidates(load, p.Candidates)), nil
}

func load(raw []byte) (*policy.Policy, field.ErrorList) {
	key := sha256.Sum256(raw)
	result, known := compiled.Get(key)
	if !known {
		p, errs := policy.Load(raw)
		result = loaded{p, errs}
		compiled.Add(key, result)
	}
	return result.(loaded).policy, result.(loaded).errs
}
