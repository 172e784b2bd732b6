package policy

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/text"
)

// maxExcused bounds the warnings about a stored policy's flaws, as its status has to hold them.
const maxExcused = 100

// A flaw is a dead entry or a failing test. It keeps a policy from being stored, but not from being
// enforced: a release that finds more of them must not pause the runs of a policy that it inherits.
type flaw struct {
	err *field.Error
	// key stays the same when an edit moves the entry or the test.
	key     string
	warning string
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func deadFlaws(dead field.ErrorList) (flaws []flaw) {
	for _, err := range dead {
		flaws = append(flaws, flaw{
			err:     err,
			key:     fmt.Sprintf("%s %q", listIndex.ReplaceAllString(err.Field, ""), err.BadValue),
			warning: fmt.Sprintf("%s %q never matches: it %s", err.Field, err.BadValue, err.Detail),
		})
	}
	return flaws
}

func (p *Policy) flaws() []flaw { return append(deadFlaws(p.Dead), p.failingTests()...) }

// Load compiles a policy object that is already stored. Its dead entries and failing tests become warnings.
func Load(raw []byte) (*Policy, field.ErrorList) {
	p, errs := Compile(raw)
	if len(errs) > 0 {
		return nil, errs
	}
	p.excuse(p.flaws())
	return p, nil
}

// Admit compiles a policy object that is to replace the stored one, which is nil for a new policy. It
// refuses each dead entry and failing test that the stored one lacks, and warns of the others.
func Admit(raw, stored []byte) (*Policy, field.ErrorList) {
	inherited := map[string]int{}
	for _, f := range flawsOf(stored) {
		inherited[f.key]++
	}
	p, errs := compile(raw)
	flaws := deadFlaws(p.Dead)
	if len(errs) == 0 {
		flaws = p.flaws()
	}
	var excused []flaw
	for _, f := range flaws {
		if inherited[f.key] == 0 {
			errs = append(errs, f.err)
			continue
		}
		inherited[f.key]--
		excused = append(excused, f)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	p.excuse(excused)
	return p, nil
}

func flawsOf(stored []byte) []flaw {
	p, errs := compile(stored)
	if len(errs) > 0 {
		return deadFlaws(p.Dead)
	}
	return p.flaws()
}

// excuse puts flaws first among the warnings.
func (p *Policy) excuse(flaws []flaw) {
	var warnings []string
	for _, f := range flaws[:min(len(flaws), maxExcused)] {
		warnings = append(warnings, text.Line(f.warning, 700))
	}
	if more := len(flaws) - maxExcused; more > 0 {
		warnings = append(warnings, fmt.Sprintf("spec has %d more entries that never match or tests that fail", more))
	}
	p.Warnings = append(warnings, p.Warnings...)
}
