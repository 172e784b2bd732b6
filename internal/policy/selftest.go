package policy

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/strict"
	"gatehouse.dev/gatehouse/internal/tool"
)

// runTests judges the examples in spec.tests, and returns an error for each that gets another verdict.
func (p *Policy) runTests(tests []v1alpha1.PolicyTest) field.ErrorList {
	var errs field.ErrorList
	gates := map[bool]*Gate{false: NewGate(p, false), true: NewGate(p, true)}
	for i, test := range tests {
		path := specPath.Child("tests").Index(i)
		var args tool.Args
		if test.Args != nil && json.Unmarshal(test.Args.Raw, &args) != nil {
			errs = append(errs, strict.Problem(path.Child("args"), "must be a mapping, such as {path: out/a.txt}"))
			continue
		}
		if v := gates[test.Unattended].Judge(test.Tool, args, Lexical); v.Action != test.Expect {
			errs = append(errs, strict.Problem(path, "expects %s, but the verdict is %s (%s); change the rules or the test",
				test.Expect, v.Action, v.Reason))
		}
	}
	return errs
}
