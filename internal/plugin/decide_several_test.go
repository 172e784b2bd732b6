//go:build linux

package plugin_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("Deciding several calls", func() {
	var (
		stored  []v1alpha1.Approval
		decided []string
		// broken is the Approval whose patch fails, and replaced the one that is made again after it was listed.
		broken, replaced string
		server           string
	)
	add := func(name, batch, preview string) *v1alpha1.Approval {
		a := v1alpha1.Approval{TypeMeta: typeMeta(v1alpha1.ApprovalKind), ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: "default", UID: types.UID("uid-" + name), Labels: map[string]string{v1alpha1.BatchLabel: batch},
		}}
		a.Spec.Request = v1alpha1.ApprovalRequest{
			Tool: tool.EditFile, ArgumentsDigest: tool.Digest(tool.Args{"path": "Dockerfile"}), Preview: preview,
			Rules: []v1alpha1.AskingRule{{Rule: "image-edits"}}, Context: v1alpha1.ApprovalContext{Item: batch + ", item 0: repo-" + name},
		}
		a.Spec.Request.Arguments.Raw = []byte(`{"path":"Dockerfile"}`)
		stored = append(stored, a)
		return &stored[len(stored)-1]
	}
	serve := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		name := path.Base(r.URL.Path)
		index := slices.IndexFunc(stored, func(a v1alpha1.Approval) bool { return a.Name == name })
		body, _ := io.ReadAll(r.Body)
		switch {
		case name == "selfsubjectaccessreviews":
			_, _ = io.WriteString(w, `{"status": {"allowed": true}}`)
		case name == "selfsubjectreviews":
			_, _ = io.WriteString(w, `{"status": {"userInfo": {"username": "alice"}}}`)
		case name == "approvals":
			_ = json.NewEncoder(w).Encode(v1alpha1.ApprovalList{TypeMeta: typeMeta("ApprovalList"), Items: stored})
			if i := slices.IndexFunc(stored, func(a v1alpha1.Approval) bool { return a.Name == replaced }); i >= 0 {
				stored[i].UID = "another"
			}
		case index < 0:
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404}`)
		case r.Method == http.MethodGet:
			_ = json.NewEncoder(w).Encode(stored[index])
		case name == broken, !strings.Contains(string(body), `"`+string(stored[index].UID)+`"`):
			w.WriteHeader(http.StatusUnprocessableEntity)
		default:
			decided = append(decided, name)
			_ = json.NewEncoder(w).Encode(stored[index])
		}
	}
	gatehouse := func(line string) outcome { return run(append(strings.Split(line, " "), "--server", server)...) }

	BeforeEach(func() {
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		stored, decided, broken, replaced = nil, nil, "", ""
		const change = "@@ -1 +1 @@\n-FROM old\n+FROM new\n"
		add("a", "py", change)
		add("b", "py", "@@ -7,2 +7,2 @@\n # b\n-FROM old\n+FROM new\n")
		add("c", "py", change)
		add("differs", "py", change+"-USER app\n")
		add("done", "py", change).Spec.Decision = v1alpha1.DecisionReject
		add("elsewhere", "go", change)
		add("second", "py", change).Spec.Request.ApprovedBy = []string{"bob"}
		api := httptest.NewServer(http.HandlerFunc(serve))
		DeferCleanup(api.Close)
		server = api.URL
	})

	DescribeTable("covers", func(line string, status int, stdout, stderr string, want ...string) {
		Expect(gatehouse(line)).To(ends(status, stdout, stderr))
		Expect(decided).To(HaveExactElements(want))
	},
		Entry("the alike calls of the batch", "approve --like a --yes", 0, `(?s)FROM new.*These 3 calls are alike.*repo-b +image-edits.*/c approved\n$`,
			`(?s)differs: .*another preview.*second: .*another step.*3 approved, 2 skipped, 0 failed`, "a", "b", "c"),
		Entry("those like one that is decided", "approve --like done -y", 0, "", "3 approved", "a", "b", "c"),
		Entry("the first few", "approve --like a --limit 2 --yes", 0, "These 2 calls", "1 left pending by --limit, from c on", "a", "b"),
		Entry("a label, and shows each preview", "reject -l gatehouse.dev/batch=py --yes", 0, "USER app", "5 rejected", "a", "b", "c", "differs", "second"),
		Entry("the pending ones of several names", "approve c done gone approval/c a --yes", 1, "", `(?s)done: .*already decided.*gone: .*2 approved, 2 skipped`, "c", "a"),
		Entry("nothing without a terminal", "approve --like a", 1, "These 3 calls", "add --yes to approve the 3 listed"),
		Entry("nothing in a dry run", "approve --like a --yes --dry-run", 0, "These 3 calls", "3 would be approved"),
		Entry("nothing in a dry run of one", "approve a --dry-run", 0, "FROM new", "1 would be approved"),
		Entry("nothing if nothing matches", "approve -l team=none --yes", 0, nothing, "No pending Approvals match"),
		Entry(nil, "approve --selector= --yes", 2, nothing, "-l is empty"),
		Entry(nil, "approve -l a=b --like= --yes", 2, nothing, "--like is empty"),
		Entry(nil, "approve -l a=b=c --yes", 2, nothing, "no label selector"),
		Entry(nil, "approve --like a --limit 0 --yes", 2, nothing, "give 1 or more"),
		Entry(nil, "approve a --like b", 2, nothing, "either names"),
		Entry(nil, "approve a b --edit", 2, nothing, "change one call"),
		Entry(nil, "reject", 2, nothing, "needs the names"),
	)

	It("carries on past one that fails, and leaves one that took a listed name", func() {
		broken, replaced = "a", "b"
		Expect(gatehouse("approve --like c --yes")).To(ends(1, "/c approved", `(?s)failed a: .*b was deleted.*1 approved, 3 skipped, 1 failed`))
		Expect(decided).To(HaveExactElements("c"))
	})

	It("skips what the user may not approve, and does not count it towards the limit", func() {
		stored[0].Spec.Request.ExcludedApprover = "alice"
		Expect(gatehouse("approve a b c --limit 1 --yes")).To(ends(1, "", "skipped a: .*self-approval"))
		Expect(decided).To(HaveExactElements("b"))
	})

	It("names a pending call in place of an example that was trimmed", func() {
		stored[4].Spec.Trimmed = true
		Expect(gatehouse("approve --like done --yes")).To(ends(1, nothing, "use --like a"))
	})

	It("lists by label, with each call's item and rule", func() {
		Expect(gatehouse("approvals -l gatehouse.dev/batch=go")).To(ends(0, `^NAME .* ITEM +RULE .*\nelsewhere .*   0: repo-elsewhere +image-edits +edit_file\n$`, nothing))
	})
})
