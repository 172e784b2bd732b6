package policy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// Selects reports whether a ClusterToolPolicy, valid or not, applies to a namespace with these labels. A policy
// whose selector is invalid applies to every namespace.
func Selects(raw []byte, namespace map[string]string) bool {
	given := parseRaw(raw).Spec["namespaceSelector"]
	var spec v1alpha1.NamespaceSelector
	if given == nil || len(strict.Decode(given, &spec, specPath)) > 0 {
		return true
	}
	selector, err := selectorOf(&spec)
	return err != nil || selector.Matches(labels.Set(namespace))
}

func selectorOf(spec *v1alpha1.NamespaceSelector) (labels.Selector, error) {
	var selector metav1.LabelSelector
	if spec != nil {
		selector.MatchLabels = spec.MatchLabels
		for _, requirement := range spec.MatchExpressions {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement(requirement))
		}
	}
	return metav1.LabelSelectorAsSelector(&selector)
}
