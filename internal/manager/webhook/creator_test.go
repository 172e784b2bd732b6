package webhook

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("The stamp of admission", func() {
	now := time.Now()
	store := func(given, old metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{UID: "uid", CreationTimestamp: metav1.NewTime(now), Annotations: map[string]string{v1alpha1.AdmittedAnnotation: admitted(given, old, now)}}
	}

	It("marks a restored copy until the annotation is removed, however often the export is applied, and marks a copy of that copy", func() {
		var none metav1.ObjectMeta
		export := store(none, none)
		restored := store(export, none)
		reapplied := store(export, restored)
		released := store(none, reapplied)
		var held []bool
		for _, object := range []metav1.ObjectMeta{export, restored, reapplied, released, store(restored, released), store(released, none)} {
			held = append(held, v1alpha1.Restored(&object))
		}
		Expect(held).To(Equal([]bool{false, true, true, false, false, true}))
	})
})
