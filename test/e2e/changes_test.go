package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("keeps an approved edit outside out, with the default outputs", func() {
	r := newRun(write("todo.md", "sorted"), write("out/why.md", "because")).withFiles(map[string]string{"todo.md": "unsorted", "same": "x"})
	r.spec.Outputs = nil
	approve(r.start().asks())

	Expect(r.succeeds().files()).To(Equal(map[string]string{"todo.md": "sorted", "out/why.md": "because"}))
	Expect(r.get().Status.Changes).To(Equal(&v1alpha1.Changes{Files: 2}))
	Expect(pluginPrints("cp", r.name+":todo.md", "-")).To(Equal("sorted"))
})
