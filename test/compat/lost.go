package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Lost compares two values as JSON, and lists the fields of the old value that are missing or changed. It ignores added fields.
func Lost(old, now any) []string {
	ginkgo.GinkgoHelper()
	return lost("", asJSON(old), asJSON(now))
}

func asJSON(value any) (plain any) {
	ginkgo.GinkgoHelper()
	encoded, err := json.Marshal(value)
	gomega.Expect(err).To(gomega.Succeed())
	gomega.Expect(json.Unmarshal(encoded, &plain)).To(gomega.Succeed())
	return plain
}

func lost(at string, old, now any) (losses []string) {
	switch old := old.(type) {
	case map[string]any:
		if now, isObject := now.(map[string]any); isObject {
			for _, key := range slices.Sorted(maps.Keys(old)) {
				losses = append(losses, lost(at+"."+key, old[key], now[key])...)
			}
			return losses
		}
	case []any:
		if now, isList := now.([]any); isList && len(now) == len(old) {
			for i := range old {
				losses = append(losses, lost(fmt.Sprintf("%s[%d]", at, i), old[i], now[i])...)
			}
			return losses
		}
	default:
		if old == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", at, old, now)}
}
