package cli

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	notInName  = regexp.MustCompile(`[^a-z0-9.-]`)
	separators = regexp.MustCompile(`[^a-z0-9]+`)
)

// CheckName checks the --name of a run, a request or a batch, which becomes the value of a label. It never repairs a
// name, because two events could then share one.
func CheckName(name string) error {
	var fault string
	switch {
	case name == "":
		fault = "is empty"
	case notInName.MatchString(name):
		fault = fmt.Sprintf("has %q", notInName.FindString(name))
	case len(name) > validation.LabelValueMaxLength:
		fault = fmt.Sprintf("has %d characters", len(name))
	case strings.Trim(name, "-.") != name:
		fault = "does not start and end with a letter or a digit"
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		fault = `has a "." that is not between letters or digits`
	default:
		return nil
	}
	advice := `use up to 63 lower-case letters, digits, "-" and "."`
	if plain := strings.Trim(separators.ReplaceAllString(strings.ToLower(name), "-"), "-"); plain != "" && len(plain) <= validation.LabelValueMaxLength {
		advice += ", as in " + plain
	}
	return fmt.Errorf("--name is %.100q, which %s; %s", name, fault, advice)
}
