//go:build linux

package plugin_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("An approval for the run", func() {
	var required int32
	BeforeEach(func() { required = 0 })
	approve := func(runScope string, flags ...string) outcome {
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(v1alpha1.Approval{
				TypeMeta: typeMeta(v1alpha1.ApprovalKind), ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: "default"},
				Spec: v1alpha1.ApprovalSpec{Request: v1alpha1.ApprovalRequest{RunScope: runScope, Required: required}},
			})
		}))
		DeferCleanup(api.Close)
		return run(append([]string{"approve", "a", "--scope", "run", "--server", api.URL}, flags...)...)
	}

	It("says what else it covers", func() {
		Expect(approve("each touch")).To(ends(0, "approved, and with it each touch\n$", nothing))
	})

	It("says that the call needs another person", func() {
		required = 2
		Expect(approve("each touch")).To(ends(0, "approved", "approval 1 of 2"))
	})

	It("says that it counts once, if the call is edited or offers no scope", func() {
		edit := filepath.Join(GinkgoT().TempDir(), "edit.json")
		Expect(os.WriteFile(edit, []byte(`{"command": "touch b"}`), 0o600)).To(Succeed())
		Expect(approve("each touch", "--arguments", edit)).To(ends(0, "approved\n$", "approved once only"))
		Expect(approve("")).To(ends(0, "approved\n$", "approved once only"))
	})
})
