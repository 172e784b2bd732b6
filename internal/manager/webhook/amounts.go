package webhook

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/shopspring/decimal"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// amounts are the fields that hold money in the spec of a run, a batch, a schedule or a template. They have the type any, because
// the API's types cannot decode the likeliest mistake: a number without quotes.
type amounts struct {
	Limits struct {
		Cost any `json:"cost"`
	} `json:"limits"`
	Model          pricedModel   `json:"model"`
	FallbackModels []pricedModel `json:"fallbackModels"`

	Template      *withAmounts `json:"template"`
	RunTemplate   *withAmounts `json:"runTemplate"`
	BatchTemplate *withAmounts `json:"batchTemplate"`
	Run           *amounts     `json:"run"`
}

type withAmounts struct {
	Spec amounts `json:"spec"`
}

type pricedModel struct {
	Price map[string]any `json:"price"`
}

// checkAmounts refuses a price or a limit that is not a valid amount. It runs before the CRD's schema, whose error
// names no fix.
func checkAmounts(_ context.Context, req admission.Request) (findings, error) {
	var object withAmounts
	_ = json.Unmarshal(req.Object.Raw, &object) // the schema refuses a value of the wrong shape, and names its field
	var c strict.Checker
	object.check(&c, nil)
	return findings{errs: c.Errors}, nil
}

func (o *withAmounts) check(c *strict.Checker, parent *field.Path) {
	if o != nil {
		o.Spec.check(c, parent.Child("spec"))
	}
}

func (a *amounts) check(c *strict.Checker, at *field.Path) {
	if a == nil {
		return
	}
	checkAmount(c, a.Limits.Cost, at.Child("limits", "cost"), money.ParseLimit)
	a.Model.check(c, at.Child("model", "price"))
	for i, fallback := range a.FallbackModels {
		fallback.check(c, at.Child("fallbackModels").Index(i).Child("price"))
	}
	a.Template.check(c, at.Child("template"))
	a.RunTemplate.check(c, at.Child("runTemplate"))
	a.BatchTemplate.check(c, at.Child("batchTemplate"))
	a.Run.check(c, at.Child("run"))
}

func (m pricedModel) check(c *strict.Checker, at *field.Path) {
	if m.Price == nil {
		return
	}
	for _, rate := range money.Rates(v1alpha1.Price{}) {
		if m.Price[rate.Key] == nil && rate.Required {
			c.Required(at.Child(rate.Key), `give the US dollars for a million tokens, such as "0.75"`)
		}
		checkAmount(c, m.Price[rate.Key], at.Child(rate.Key), money.Parse)
	}
}

func checkAmount(c *strict.Checker, value any, at *field.Path, parse func(string) (decimal.Decimal, error)) {
	switch value := value.(type) {
	case nil:
	case string:
		if _, err := parse(value); err != nil {
			c.Invalid(at, value, err.Error())
		}
	case float64:
		written := strconv.FormatFloat(value, 'f', -1, 64)
		if _, err := parse(written); err != nil {
			c.Problem(at, "%v", err)
		} else {
			c.Problem(at, "must be in quotes, which keep it exact; write %q", written)
		}
	default:
		c.Problem(at, "%v", money.ErrAmount)
	}
}
