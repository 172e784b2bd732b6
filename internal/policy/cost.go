package policy

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// CheckPrice refuses a model that could evade a guardrail's ceiling on cost, because its cost cannot be counted or
// because the run's own price may be too low. It also returns what the guardrails in Audit would refuse.
func (g *Gate) CheckPrice(model v1alpha1.Model, prices money.Prices, at *field.Path) (refused field.ErrorList, audited []string) {
	return g.check(func(p *Policy) field.ErrorList {
		if p.runs.cost == "" {
			return nil
		}
		if err := money.Countable(prices.Apply(model)); err != nil {
			return field.ErrorList{field.Required(at.Child("price"), fmt.Sprintf(
				"%s runs.limits has a ceiling on cost, which cannot be counted: %.200q %v; add it to the chart's prices", p.Name, model.Name, err))}
		}
		listed, isListed := prices[model.Name]
		switch {
		case model.Price == nil:
			return nil
		case !isListed && (len(prices) > 0 || money.IsReported(model)):
			return field.ErrorList{field.Forbidden(at.Child("price"), fmt.Sprintf(
				"cannot be checked, and so could evade the ceiling on cost in %s runs.limits; remove it, or have %.200q added to the chart's prices", p.Name, model.Name))}
		case !isListed: // the installation leaves prices to the runs' authors
			return nil
		}
		own := money.Rates(*model.Price)
		for i, least := range money.Rates(listed) {
			if amount, err := money.Parse(own[i].Amount); err == nil && amount.LessThan(money.Limit(least.Amount)) {
				return field.ErrorList{field.Forbidden(at.Child("price", least.Key), fmt.Sprintf(
					"is below the installation's price of %s, which would evade the ceiling on cost in %s runs.limits; remove the price", least.Amount, p.Name))}
			}
		}
		return nil
	})
}

func (p *Policy) checkCostCeiling(limit string, at *field.Path) field.ErrorList {
	if p.runs.cost == "" || money.Limit(limit).LessThanOrEqual(money.Limit(p.runs.cost)) {
		return nil
	}
	return aboveCeiling(p, at, fmt.Sprintf("%q", p.runs.cost))
}

// costWithin returns the lower of a limit and a ceiling, either of which may be unset.
func costWithin(limit, ceiling string) string {
	if limit == "" || ceiling != "" && money.Limit(ceiling).LessThan(money.Limit(limit)) {
		return ceiling
	}
	return limit
}
