// Package pullrequest says what spec.outputs.pullRequest means: the branch that a run pushes, and which names git takes.
package pullrequest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// ItemKeyLabel holds the ItemKey of a run's item in the run's origin annotation.
const ItemKeyLabel = "gatehouse.dev/item-key"

const maxItemKey = 40

var (
	notPlain = regexp.MustCompile(`[^a-z0-9-]+`)
	// notBranch matches what git allows in no branch, and what it would read as an option, a refspec or another ref.
	notBranch = regexp.MustCompile(`^[-+/]|[\p{C}\p{Z}~^:?*[\\]|\.\.|@\{|//|[/.]$|(^|/)\.|\.lock(/|$)|^@$|(?i:^refs/|^HEAD$)`)
)

// Branch returns the branch that a run pushes, or "" if it opens no pull request. The default is the same for each start
// of a schedule and each try of an item.
func Branch(run *v1alpha1.AgentRun) string {
	spec := run.Spec.PullRequest()
	if spec == nil {
		return ""
	}
	if spec.Branch != "" {
		return spec.Branch
	}
	origin, _ := labels.ConvertSelectorToLabelsMap(run.Annotations[v1alpha1.OriginAnnotation]) // Only the manager writes it.
	name := cmp.Or(origin[v1alpha1.ScheduleLabel], origin[v1alpha1.BatchLabel], run.Name)
	if schedule := run.Labels[v1alpha1.ScheduleLabel]; schedule != "" && strings.HasPrefix(name, schedule+"-now-") {
		// A start by hand has no origin. Anyone can write the label, so it counts only if the immutable name agrees.
		name = schedule
	}
	// No object's name holds "_", so an item's branch is never that of a run. A "/" would clash with the branch NAME.
	if item := cmp.Or(origin[ItemKeyLabel], origin[v1alpha1.ItemLabel]); item != "" {
		name += "_" + item
	}
	// A requester chooses the request's name, and must not reach the branch of a run, a schedule or an item with it.
	if request := origin[v1alpha1.RequestLabel]; request != "" {
		name = origin[v1alpha1.TemplateLabel] + "__" + request
	}
	if strings.HasSuffix(name, ".lock") { // Git refuses that ending.
		name += "_"
	}
	return "gatehouse/" + run.Namespace + "/" + name
}

// ItemKey returns a label value that stands for an item's name, or "" if it has none. Unlike the item's index, the key
// stays the same when a schedule's list of items changes.
func ItemKey(item v1alpha1.BatchItem) string {
	name := item["name"]
	plain := notPlain.ReplaceAllString(strings.ToLower(name), "-")
	plain = strings.Trim(plain[:min(len(plain), maxItemKey)], "-")
	if name == "" || plain == name && strings.Trim(name, "0123456789") != "" {
		return name
	}
	// The digest keeps apart names that look the same once they are plain, and a name that looks like an index.
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s.%x", cmp.Or(plain, "item"), digest[:5])
}

// IsBranch reports whether a name is the short name of a git branch.
func IsBranch(name string) bool { return name != "" && !notBranch.MatchString(name) }

// Clash reports whether two branches cannot both exist on every server: they differ only in letter case, or one is a
// directory of the other.
func Clash(a, b string) bool {
	a, b = strings.ToLower(a)+"/", strings.ToLower(b)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
