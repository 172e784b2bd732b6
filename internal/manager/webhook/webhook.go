// Package webhook holds the admission webhooks of the Gatehouse kinds. Rules that must hold even without webhooks are
// in the CRDs and in the chart's admission policies. This package adds the checks that need Go, and errors that name
// the fix.
package webhook

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/internal/manager/access"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
)

// maxErrors keeps the refusal of a very wrong object readable.
const maxErrors = 20

// Register adds the webhooks to a server. manager is the manager's own user name.
//
// The chart calls the checks of runs and policies twice. In the validating phase they see the object that will be
// stored. In the mutating phase they run before the CRD's schema, whose errors name no fix.
func Register(server webhook.Server, templates Templates, reviewer access.Reviewer, manager string) {
	apiReader, prices := templates.APIReader, templates.Prices
	continued := followUps{apiReader, reviewer, manager}
	requested := requests{templates, continued}
	checkSecrets := validator(secretRights{reviewer, manager}.check)
	guard := guardrails{apiReader: apiReader, prices: prices, reads: &freshReads[policystore.Policies]{}}
	guardRun := chain(checkSecrets, chain(validator(continued.check), chain(validator(checkSize), chain(validator(checkRun), validator(guard.check)))))
	handlers := map[string]admission.HandlerFunc{
		"/check-agentrun": continued.complete(chain(validator(checkAmounts), chain(validator(checkRun), creators{manager}.stamp))),
		"/admit-agentrun": guardRun,
		"/guard-agentrun": guardRun,
		"/check-policy":   validator(checkPolicy),
		"/check-approval": validator(approvals{apiReader}.check),
		"/stamp-creator":  chain(validator(checkAmounts), creators{manager}.stamp),
		"/check-batch":    chain(validator(checkSize), validator(templates.checkBatch)),
		"/check-schedule": chain(validator(checkSize), validator(templates.checkSchedule)),
		"/check-template": chain(validator(checkAmounts), validator(templates.checkAgentTemplate)),
		"/stamp-approval": approvals{apiReader}.stamp,

		"/stamp-canceller":  cancellers{manager}.stamp,
		"/check-secrets":    checkSecrets,
		"/untrack-approval": untrack,
		"/stamp-request":    requested.complete(creators{manager}.stamp),
		"/check-request":    validator(requested.check),
	}
	for path, handler := range handlers {
		server.Register(path, &admission.Webhook{Handler: handler})
	}
}

// chain runs two handlers in one webhook call. The first handler must not patch.
func chain(first, second admission.HandlerFunc) admission.HandlerFunc {
	return func(ctx context.Context, req admission.Request) admission.Response {
		if response := first(ctx, req); !response.Allowed {
			return response
		}
		return second(ctx, req)
	}
}

// findings are the errors and the warnings of a check.
type findings struct {
	errs     field.ErrorList
	warnings []string
}

func (f *findings) add(more findings) {
	f.errs, f.warnings = append(f.errs, more.errs...), append(f.warnings, more.warnings...)
}

func validator(check func(context.Context, admission.Request) (findings, error)) admission.HandlerFunc {
	return func(ctx context.Context, req admission.Request) admission.Response {
		found, err := check(ctx, req)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return found.response(req)
	}
}

func (f findings) response(req admission.Request) admission.Response {
	if len(f.errs) == 0 {
		return admission.Allowed("").WithWarnings(f.warnings...)
	}
	kind := schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}
	response := admission.Denied("")
	response.Result = &apierrors.NewInvalid(kind, req.Name, f.errs[:min(len(f.errs), maxErrors)]).ErrStatus
	return response
}
