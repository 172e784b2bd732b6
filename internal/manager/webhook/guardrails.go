package webhook

import (
	"context"
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// guardrails checks runs against ClusterToolPolicies. It bypasses the cache, so that a policy applies as soon as it is
// stored.
type guardrails struct {
	apiReader client.Reader
	prices    money.Prices
	// reads, if set, lets runs that are applied at once share their reads of the policies.
	reads *freshReads[policystore.Policies]
}

// check validates a new run, or a run's changed limits, against the ClusterToolPolicies of its namespace. It also
// checks that the run's cost can be counted.
func (g guardrails) check(ctx context.Context, req admission.Request) (found findings, err error) {
	var run v1alpha1.AgentRun
	if err := json.Unmarshal(req.Object.Raw, &run); err != nil {
		return found, fmt.Errorf("decoding the run: %w", err)
	}
	gate, found, err := g.gateFor(ctx, req.Namespace, &run.Spec)
	switch spec := field.NewPath("spec"); {
	case gate == nil:
	case req.Operation == admissionv1.Create:
		found.errs, found.warnings = gate.CheckRun(&run.Spec, spec)
		found.add(checkPrices(gate, g.prices, &run.Spec, spec, ""))
		found.warnings = append(found.warnings, pullRequestWarnings(gate, &run.Spec, spec)...)
	default:
		found.errs, found.warnings = gate.CheckLimits(run.Spec.Limits, spec.Child("limits"))
		if addsCostLimit(req) {
			found.errs = append(found.errs, checkAddedCostLimit(g.prices, &run.Spec, money.OfRun(run.Status.Usage))...)
		}
	}
	return found, err
}

func (g guardrails) read(ctx context.Context, namespace string) (policystore.Policies, error) {
	read := func(ctx context.Context) (policystore.Policies, error) {
		return policystore.Guardrails(ctx, g.apiReader, namespace)
	}
	if g.reads == nil {
		return read(ctx)
	}
	return g.reads.do(ctx, namespace, read)
}

// gateFor returns the gate of a namespace's ClusterToolPolicies, or a nil gate and a refusal if one is invalid. If they
// restrict MCP servers, or the run opens a pull request, the gate includes the run's ToolPolicy. If that policy is
// missing or invalid, the run waits for it, and the agent checks the servers later.
func (g guardrails) gateFor(ctx context.Context, namespace string, spec *v1alpha1.AgentRunSpec) (*policy.Gate, findings, error) {
	policies, err := g.read(ctx, namespace)
	if err != nil {
		return nil, findings{}, err
	}
	gate, invalid := policies.Gate()
	if invalid != nil {
		refusal := field.Forbidden(field.NewPath("spec"), "cannot be checked until an administrator mends "+invalid.Error())
		return nil, findings{errs: field.ErrorList{refusal}}, nil //nolint:nilerr // it is the user's to hear, not a fault of the webhook
	}
	if spec.PolicyRef == nil || !gate.BoundsServers() && spec.PullRequest() == nil || len(checkName(spec.PolicyRef.Name, nil, "")) > 0 {
		return gate, findings{}, nil
	}
	if policies, err = policystore.For(ctx, g.apiReader, &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: *spec}); err != nil {
		return nil, findings{}, err
	}
	if whole, invalid := policies.Gate(); invalid == nil && policies.Hold == "" {
		gate = whole
	}
	return gate, findings{}, nil
}
