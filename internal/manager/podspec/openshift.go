package podspec

import (
	"cmp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RequiredSCCAnnotation names the one SecurityContextConstraints under which OpenShift may admit a pod.
const RequiredSCCAnnotation = "openshift.io/required-scc"

// OpenShift gives each namespace its own IDs in these annotations, and refuses pods that run as another user.
const (
	userRangeAnnotation   = "openshift.io/sa.scc.uid-range"
	groupRangesAnnotation = "openshift.io/sa.scc.supplemental-groups"
)

// defaultID is the user and the group of pods in a namespace that has no IDs of its own.
const defaultID int64 = 65532

// In returns the Config for the pods of a namespace. They take the first user and group of its ranges, if it has any.
func (c Config) In(namespace metav1.Object) Config {
	annotations := namespace.GetAnnotations()
	c.namespaceUser = firstID(annotations[userRangeAnnotation])
	c.namespaceGroup = cmp.Or(firstID(annotations[groupRangesAnnotation]), c.namespaceUser)
	return c
}

func (c Config) user() int64  { return cmp.Or(c.namespaceUser, defaultID) }
func (c Config) group() int64 { return cmp.Or(c.namespaceGroup, defaultID) }

// firstID returns the first ID other than root's in ranges such as "1000680000/10000" or "1000-1999,5000-5999". It
// returns 0 for anything else.
func firstID(ranges string) int64 {
	end := strings.IndexAny(ranges, "/-")
	if end < 0 {
		return 0
	}
	id, err := strconv.ParseInt(ranges[:end], 10, 32)
	if err != nil {
		return 0
	}
	return max(id, 1)
}
