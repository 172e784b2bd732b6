package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// checkPrices refuses a new run that has a cost limit and a model without a price. budget is the cost limit of the
// run's batch, or "".
func checkPrices(gate *policy.Gate, prices money.Prices, spec *v1alpha1.AgentRunSpec, at *field.Path, budget string) (found findings) {
	for at, model := range modelsOf(spec, at) {
		if _, _, err := provider.Parse(model.Name); err != nil {
			continue // checkModel refuses it
		}
		if err := money.Countable(prices.Apply(model)); err != nil && (spec.Limits.Cost != "" || budget != "") {
			found.errs = append(found.errs, field.Required(at.Child("price"), fmt.Sprintf(
				"limits.cost cannot be counted: %.200q %v; give the price here or in the chart's prices, or remove the limit", model.Name, err)))
			continue
		}
		refused, audited := gate.CheckPrice(model, prices, at)
		found.add(findings{refused, audited})
	}
	return found
}

func modelsOf(spec *v1alpha1.AgentRunSpec, at *field.Path) iter.Seq2[*field.Path, v1alpha1.Model] {
	return func(yield func(*field.Path, v1alpha1.Model) bool) {
		more := yield(at.Child("model"), spec.Model)
		for i := 0; more && i < len(spec.FallbackModels); i++ {
			more = yield(at.Child("fallbackModels").Index(i), spec.FallbackModels[i])
		}
	}
}

// addsCostLimit reports whether an update gives limits.cost to a run or a batch that had none.
func addsCostLimit(req admission.Request) bool {
	var object, old withAmounts
	err := errors.Join(json.Unmarshal(req.Object.Raw, &object), json.Unmarshal(req.OldObject.Raw, &old))
	return err == nil && object.Spec.Limits.Cost != nil && old.Spec.Limits.Cost == nil
}

// checkAddedCostLimit refuses to add a cost limit to a run or a batch whose cost is unknown, because the limit would
// fail it at once.
func checkAddedCostLimit(prices money.Prices, spec *v1alpha1.AgentRunSpec, spent money.Total) field.ErrorList {
	at := field.NewPath("spec", "limits", "cost")
	if spent.Unpriced > 0 {
		return field.ErrorList{strict.Problem(at, "cannot be counted, as the cost of earlier turns is unknown; use limits.tokens")}
	}
	for _, model := range spec.Models() {
		if model.Name == "" || strings.Contains(model.Name, "{{") {
			continue // it depends on the item or on a template that is not read yet, and the batch stops if its cost is unknown
		}
		if err := money.Countable(prices.Apply(model)); err != nil {
			return field.ErrorList{strict.Problem(at, "cannot be counted: %.200q %v; use limits.tokens", model.Name, err)}
		}
	}
	return nil
}
