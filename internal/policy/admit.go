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

// maxFlawWarnings bounds the warnings about a stored policy's flaws, as its status has to hold them.
const maxFlawWarnings = 100

const (
	lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
	// veleroRestoreLabel is on each object that Velero restores.
	veleroRestoreLabel = "velero.io/restore-name"
)

// A flaw is a dead entry or a failing test. It keeps a policy from being stored, but not from being
// enforced: a release that finds more of them must not pause the runs of a policy that it inherits.
type flaw struct {
	err *field.Error
	// key stays the same when an edit moves the entry or the test.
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
	p.tolerate(flaws)
	return p, nil
}

// restored reports whether a policy object says that it is a copy of one that was stored, as from a backup.
// Such a copy may keep its flaws. They grant nothing, so it does no harm that anyone can say so.
func restored(raw []byte) bool {
	var object, applied metav1.PartialObjectMetadata
	_ = json.Unmarshal(raw, &object) // what cannot be read is no copy, and compiling says why
	// The API server replaces the UID of an exported manifest, but kubectl apply keeps it here.
	_ = json.Unmarshal([]byte(object.Annotations[lastAppliedAnnotation]), &applied)
	return applied.UID != "" || metav1.HasAnnotation(object.ObjectMeta, v1alpha1.AdmittedAnnotation) || metav1.HasLabel(object.ObjectMeta, veleroRestoreLabel)
}

// Admit compiles a policy object that is to replace the stored one, which is nil for a new policy. It
// refuses each dead entry and failing test that the stored one lacks, and warns of the others.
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
	p.tolerate(kept)
	return p, nil
}

// compileWithFlaws is compile, and also returns the flaws. The tests of an invalid policy are not run.
func compileWithFlaws(raw []byte) (*Policy, []flaw, field.ErrorList) {
	p, errs := compile(raw)
	flaws := deadFlaws(p.Dead)
	if len(errs) == 0 {
		flaws = append(flaws, p.failingTests()...)
	}
	return p, flaws, errs
}

// tolerate puts flaws first among the warnings, and enforces their pins.
func (p *Policy) tolerate(flaws []flaw) {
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
