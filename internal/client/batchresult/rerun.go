package batchresult

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// rerunAnnotation names the batch that a rerun has its items from.
const rerunAnnotation = "gatehouse.dev/rerun-of"

var (
	// claims are the labels by which a schedule or a deployment tool finds what is its own, and may delete it.
	claims = regexp.MustCompile(`(^|\.)(gatehouse\.dev|fluxcd\.io|argoproj\.io|helm\.sh|k14s\.io|applyset\.kubernetes\.io)/|` +
		`^app\.kubernetes\.io/(instance|managed-by)$`)
	rerunSuffix = regexp.MustCompile(`-rerun(?:-(\d{1,6}))?$`)
)

// Rerun returns a new batch with the template and the bounds of another, for some of its items. It has no
// owner, and none of the other's annotations: with those it would pass for a copy from a backup.
func Rerun(b *v1alpha1.AgentBatch, results []Result) *v1alpha1.AgentBatch {
	again := &v1alpha1.AgentBatch{Spec: *b.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Name: rerunName(b), Namespace: b.Namespace, Labels: maps.Clone(b.Labels), Annotations: map[string]string{rerunAnnotation: b.Name},
	}}
	maps.DeleteFunc(again.Labels, func(key, _ string) bool { return claims.MatchString(key) })
	spec := &again.Spec
	spec.Items, spec.ItemsFrom, spec.Suspend, spec.Cancel = nil, nil, false, false
	for _, result := range results {
		item := v1alpha1.BatchItem{} // An empty one must not become null.
		maps.Copy(item, result.Item)
		spec.Items = append(spec.Items, item)
	}
	return again
}

// rerunName is the same each time, so that a command given twice does not repeat the items' effects.
func rerunName(b *v1alpha1.AgentBatch) string {
	base, suffix := b.Name, "-rerun"
	if match := rerunSuffix.FindStringSubmatch(b.Name); match != nil {
		round, _ := strconv.Atoi(match[1]) // The first has no number.
		base, suffix = strings.TrimSuffix(b.Name, match[0]), fmt.Sprintf("-rerun-%d", max(round, 1)+1)
	}
	if len(base+suffix) > validation.LabelValueMaxLength {
		// A schedule's batches differ only in the part that is cut.
		suffix = fmt.Sprintf("-%.5s%s", b.UID, suffix)
		base = strings.TrimRight(base[:validation.LabelValueMaxLength-len(suffix)], "-.")
	}
	return base + suffix
}
