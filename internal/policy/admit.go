package policy

import (
	"encoding/json"
	"fmt"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxFlawWarnings limits the warnings about a stored policy's flaws, because they must fit in its status.
const maxFlawWarnings = 100

const (
	lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
	// veleroRestoreLabel is on each object that Velero restores.
	veleroRestoreLabel = "velero.io/restore-name"
)

// A flaw is an entry that can never match, or a failing test. Admission refuses a new flaw. A policy that is already
// stored is enforced despite its flaws, so that an upgrade which detects more of them pauses no runs.
type flaw struct {
	err *field.Error
	// key identifies the flaw even after an edit has moved the entry or the test.
	key     string
	warning string
	// pin is set for a test that gets a laxer verdict than it expects.
	pin *pin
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

// Load compiles a policy object that is already stored. Its dead entries and failing tests become warnings.
func Load(raw []byte) (*Policy, field.ErrorList) {
	p, flaws, errs := compileWithFlaws(raw)
	if len(errs) > 0 {
		return nil, errs
	}
	p.acceptFlaws(flaws)
	return p, nil
}

// restored reports whether a policy object claims to be a copy of a stored policy, for example from a backup. Such a
// copy may keep its flaws. Anyone can make the claim, which is safe because a flaw grants nothing.
func restored(raw []byte) bool {
	var object, applied metav1.PartialObjectMetadata
	_ = json.Unmarshal(raw, &object) // compile reports malformed JSON
	// The API server replaces the UID of an exported manifest, but kubectl apply keeps the old UID in this annotation.
	_ = json.Unmarshal([]byte(object.Annotations[lastAppliedAnnotation]), &applied)
	return applied.UID != "" || metav1.HasAnnotation(object.ObjectMeta, v1alpha1.AdmittedAnnotation) || metav1.HasLabel(object.ObjectMeta, veleroRestoreLabel)
}

// Admit compiles a policy object for admission. stored is the object that it replaces, or nil on creation. Admit
// refuses the flaws that the stored object does not have, and turns the inherited flaws into warnings.
func Admit(raw, stored []byte) (*Policy, field.ErrorList) {
	if len(stored) == 0 && restored(raw) {
		return Load(raw)
	}
	_, storedFlaws, _ := compileWithFlaws(stored)
	inherited := map[string]int{}
	for _, f := range storedFlaws {
		inherited[f.key]++
	}
	p, flaws, errs := compileWithFlaws(raw)
	var kept []flaw
	for _, f := range flaws {
		if inherited[f.key] == 0 {
			errs = append(errs, f.err)
			continue
		}
		inherited[f.key]--
		kept = append(kept, f)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	p.acceptFlaws(kept)
	return p, nil
}

// compileWithFlaws compiles a policy and also returns its flaws. It runs the tests only if the policy is valid.
func compileWithFlaws(raw []byte) (*Policy, []flaw, field.ErrorList) {
	p, errs := compile(raw)
	flaws := deadFlaws(p.Dead)
	if len(errs) == 0 {
		flaws = append(flaws, p.failingTests()...)
	}
	return p, flaws, errs
}

// acceptFlaws puts the flaws first among the policy's warnings, and enforces the pins of its failing tests.
func (p *Policy) acceptFlaws(flaws []flaw) {
	for _, f := range flaws {
		if f.pin != nil {
			p.pins = append(p.pins, f.pin)
		}
	}
	var warnings []string
	for _, f := range flaws[:min(len(flaws), maxFlawWarnings)] {
		warnings = append(warnings, text.Line(f.warning, 700))
	}
	if more := len(flaws) - maxFlawWarnings; more > 0 {
		warnings = append(warnings, fmt.Sprintf("spec has %d more entries that never match or tests that fail", more))
	}
	p.Warnings = append(warnings, p.Warnings...)
}
