package client

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var roundSuffix = regexp.MustCompile(`-([1-9]\d{0,2})$`)

// MakeFollowUp makes a new run continue an earlier one. It names the run and gives it the earlier model, unless it has its own.
func MakeFollowUp(run, earlier *v1alpha1.AgentRun) {
	run.Name, run.Namespace = cmp.Or(run.Name, Work{Run: earlier}.FollowUpName()), earlier.Namespace
	run.Spec.ContinueFrom = &v1alpha1.ContinueFrom{Run: earlier.Name, UID: earlier.UID}
	if model := &run.Spec.Model; model.Name == "" {
		price := cmp.Or(model.Price, earlier.Spec.Model.Price)
		*model = earlier.Spec.Model
		model.Price = price
	}
}

// FollowUpRequest returns a new request that continues an earlier one. An empty name stands for the default.
func FollowUpRequest(earlier *v1alpha1.AgentRequest, name, message string) *v1alpha1.AgentRequest {
	return &v1alpha1.AgentRequest{
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(name, Work{Request: earlier}.FollowUpName()), Namespace: earlier.Namespace},
		Spec:       v1alpha1.AgentRequestSpec{ContinueFrom: &v1alpha1.RequestFollowUp{Request: earlier.Name, Message: message}},
	}
}

// FollowUpName returns the default name for a follow-up of the request, or else of the run.
func (w Work) FollowUpName() string {
	if w.Request != nil {
		return followUpName(w.Request, w.Request.Spec.ContinueFrom != nil)
	}
	return followUpName(w.Run, w.Run.Spec.ContinueFrom != nil)
}

// followUpName is deterministic, so that asking twice cannot do the work twice. A number at the end of a name
// counts on only if that run is a follow-up itself.
func followUpName(earlier metav1.Object, isFollowUp bool) string {
	base, suffix := earlier.GetName(), "-2"
	if match := roundSuffix.FindStringSubmatch(base); match != nil && isFollowUp {
		round, _ := strconv.Atoi(match[1]) // The pattern allows only digits.
		base, suffix = strings.TrimSuffix(base, match[0]), fmt.Sprintf("-%d", round+1)
	}
	if len(base+suffix) > validation.LabelValueMaxLength {
		// The names of a batch's runs differ only in the part that is cut off, so add part of the UID.
		suffix = fmt.Sprintf("-%.5s%s", earlier.GetUID(), suffix)
		base = strings.TrimRight(base[:validation.LabelValueMaxLength-len(suffix)], "-.")
	}
	return base + suffix
}
