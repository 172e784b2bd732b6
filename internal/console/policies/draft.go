package policies

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/decode"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxDraft is the most YAML that is read, in bytes. Aliases may add as much again.
	maxDraft    = policy.MaxBytes
	maxProblems = 30
	maxMessage  = 1000
)

// draft is what was found in an edited copy.
type draft struct {
	// object is nil if the copy cannot be tried.
	object *object
	// Problems are the mistakes, or else the failed tests and the entries that never match.
	Problems []problem
	Warnings []string
	Tests    int
	// Failed counts the tests that fail. Refused is set if admission would refuse the copy, although it can be tried.
	Failed  int
	Refused bool
}

// problem is a mistake in a policy. Line is 0 if it is not known.
type problem struct {
	Line    int
	Message string
}

func withoutBOM(s string) string { return strings.TrimPrefix(s, "\ufeff") }

// readDraft compiles and tests a copy of a stored policy.
func readDraft(yaml string, stored *object) *draft {
	source, err := decodeDraft(yaml, stored.Kind)
	if err != nil {
		return &draft{Problems: []problem{located(err)}}
	}
	lineOf := func(path string) int { return nearestLine(source, path) }
	compiled, errs := policy.Compile(source.JSON)
	if len(errs) > 0 {
		return &draft{Problems: problemsOf(errs, lineOf)}
	}
	d := &draft{object: parse(source.JSON), Warnings: append(widenings(stored, source), compiled.Warnings...)}
	var failures field.ErrorList
	d.Tests, failures = compiled.Test()
	d.Failed, d.Problems = len(failures), problemsOf(append(failures, compiled.Dead...), lineOf)
	if len(d.Problems) > 0 {
		// The cluster keeps the flaws that the stored policy has too, and holds calls to what its failing tests expect.
		admitted, errs := policy.Admit(source.JSON, stored.raw)
		d.Refused = len(errs) > 0
		if !d.Refused {
			compiled = admitted
		}
	}
	d.Warnings = d.Warnings[:min(len(d.Warnings), maxProblems)]
	d.object.compiled, d.object.replaces = compiled, stored.Metadata.Name
	return d
}

func decodeDraft(yaml, kind string) (source decode.Policy, err error) {
	if len(yaml) > maxDraft {
		return source, fmt.Errorf("the text is larger than %d KiB; shorten it", maxDraft>>10)
	}
	// The page shows such a character as an escape, so the text that it gives back is not the one that would be judged.
	if at := strings.IndexFunc(yaml, isInvisible); at >= 0 {
		return source, fmt.Errorf(`line %d: it had an invisible character, which is now written as \u and a number; remove that, or keep it within double quotes`, text.LineAt(yaml, at))
	}
	found, err := decode.Policies([]byte(yaml), decode.Limits{AliasGrowth: maxDraft, Documents: 1})
	switch {
	case err != nil:
		return source, err
	case len(found) != 1 || found[0].Kind != kind:
		return source, fmt.Errorf("the text must hold exactly one %s; begin it with apiVersion: %s and kind: %[1]s", kind, v1alpha1.GroupVersion)
	case found[0].Name == "":
		return source, fmt.Errorf("line %d: metadata.name is missing; give the policy a name", max(1, nearestLine(found[0], "metadata")))
	}
	return found[0], nil
}

func isInvisible(r rune) bool { return text.EscapeProse(string(r)) != string(r) }

// widenings names the changes for which admission wants the annotation that says why.
func widenings(stored *object, source decode.Policy) (warnings []string) {
	const advice = " The cluster takes that only with a new text in the annotation " + v1alpha1.WidenAnnotation + "."
	for _, path := range policy.DroppedKeys(stored.raw, source.JSON) {
		warnings = append(warnings, "The copy drops "+path.String()+"."+advice)
	}
	if policy.LowersRequired(stored.raw, source.JSON) {
		warnings = append(warnings, "The copy lowers spec.approvals.required."+advice)
	}
	return warnings
}

var linePrefix = regexp.MustCompile(`^line (\d+): `)

func located(err error) (p problem) {
	p.Message = text.Cut(err.Error(), maxMessage)
	if match := linePrefix.FindStringSubmatch(p.Message); match != nil {
		p.Line, _ = strconv.Atoi(match[1]) // It has only digits.
		p.Message = strings.TrimPrefix(p.Message, match[0])
	}
	return p
}

// nearestLine returns the line of a field, or of the nearest field around one that is missing.
func nearestLine(source decode.Policy, path string) int {
	for ; path != ""; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
		if line := source.Line(path); line > 0 {
			return line
		}
	}
	return 0
}

func problemsOf(errs field.ErrorList, lineOf func(path string) int) (problems []problem) {
	for _, err := range errs[:min(len(errs), maxProblems)] {
		message := err.Error()
		if _, hasNoValue := err.BadValue.(field.OmitValueType); hasNoValue {
			message = err.Field + ": " + err.Detail // without "Invalid value"
		}
		problems = append(problems, problem{lineOf(err.Field), text.Cut(message, maxMessage)})
	}
	if more := len(errs) - len(problems); more > 0 {
		problems = append(problems, problem{Message: fmt.Sprintf("There are %d more.", more)})
	}
	return problems
}

// title says how the check went.
func (d *draft) title() string {
	switch {
	case d.object == nil:
		return "The copy has a mistake, so it was not tried"
	case d.Failed > 0:
		return fmt.Sprintf("Tests: %d failed, of %d", d.Failed, d.Tests)
	case len(d.Problems) > 0:
		return "The copy has entries that never match"
	case d.Tests == 0:
		return "The copy is valid, and has no tests"
	}
	return fmt.Sprintf("The copy is valid. Tests: %d passed", d.Tests)
}

func (d *draft) tone() view.Tone {
	switch {
	case len(d.Problems) > 0:
		return view.Bad
	case len(d.Warnings) > 0:
		return view.Warning
	}
	return view.Good
}
