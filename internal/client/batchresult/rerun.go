package batchresult

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// rerunAnnotation names the batch from which a rerun took its items, or the run that it repeats.
const rerunAnnotation = "gatehouse.dev/rerun-of"

var (
	// ownershipLabels matches the labels by which a schedule or a deployment tool finds, and may prune, its own objects.
	ownershipLabels = regexp.MustCompile(`(^|\.)(gatehouse\.dev|fluxcd\.io|argoproj\.io|helm\.sh|k14s\.io|applyset\.kubernetes\.io)/|` +
		`^app\.kubernetes\.io/(instance|managed-by)$`)
	rerunSuffix = regexp.MustCompile(`-rerun(?:-(\d{1,6}))?$`)
)

// Rerun returns a new batch with the template and limits of b, for the items in results. The new batch has no owner. It
// has none of b's annotations, which would make it look like a copy restored from a backup.
func Rerun(b *v1alpha1.AgentBatch, results []Result) *v1alpha1.AgentBatch {
	rerun := &v1alpha1.AgentBatch{Spec: *b.Spec.DeepCopy(), ObjectMeta: rerunMeta(&b.ObjectMeta)}
	spec := &rerun.Spec
	spec.Items, spec.ItemsFrom, spec.Suspend, spec.Cancel = nil, nil, false, false
	for _, result := range results {
		item := v1alpha1.BatchItem{} // An empty item must not be encoded as null.
		maps.Copy(item, result.Item)
		spec.Items = append(spec.Items, item)
	}
	return rerun
}

// RerunOne returns a new run with the spec of run. It belongs to no batch or schedule, and is neither suspended nor cancelled.
func RerunOne(run *v1alpha1.AgentRun) *v1alpha1.AgentRun {
	rerun := &v1alpha1.AgentRun{Spec: *run.Spec.DeepCopy(), ObjectMeta: rerunMeta(&run.ObjectMeta)}
	rerun.Spec.Suspend, rerun.Spec.Cancel = false, false
	// The default branch follows the run's name, so the new run would open a second pull request.
	if pr, was := rerun.Spec.PullRequest(), run.Status.PullRequest; pr != nil && was != nil {
		pr.Branch = cmp.Or(pr.Branch, was.Branch)
	}
	return rerun
}

// RerunRequest returns a new request with the template and the parameters of request, or for the same follow-up.
func RerunRequest(request *v1alpha1.AgentRequest) *v1alpha1.AgentRequest {
	rerun := &v1alpha1.AgentRequest{Spec: *request.Spec.DeepCopy(), ObjectMeta: rerunMeta(&request.ObjectMeta)}
	rerun.Spec.Cancel = false
	return rerun
}

func rerunMeta(of *metav1.ObjectMeta) metav1.ObjectMeta {
	labels := maps.Clone(of.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return ownershipLabels.MatchString(key) })
	return metav1.ObjectMeta{Name: rerunName(of), Namespace: of.Namespace, Labels: labels, Annotations: map[string]string{rerunAnnotation: of.Name}}
}

// rerunName is deterministic, so that running the command twice cannot run the items twice.
func rerunName(b *metav1.ObjectMeta) string {
	base, suffix := b.Name, "-rerun"
	if match := rerunSuffix.FindStringSubmatch(b.Name); match != nil {
		round, _ := strconv.Atoi(match[1]) // The first rerun has no number, and gives 0.
		base, suffix = strings.TrimSuffix(b.Name, match[0]), fmt.Sprintf("-rerun-%d", max(round, 1)+1)
	}
	if len(base+suffix) > validation.LabelValueMaxLength {
		// The names of a schedule's batches differ only in the part that is cut off, so add part of the UID.
		suffix = fmt.Sprintf("-%.5s%s", b.UID, suffix)
		base = strings.TrimRight(base[:validation.LabelValueMaxLength-len(suffix)], "-.")
	}
	return base + suffix
}

// RerunOf returns the name of the batch or the run that an object repeats, or "".
func RerunOf(object metav1.Object) string { return object.GetAnnotations()[rerunAnnotation] }
