package auditcmd_test

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/auditcmd"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

func TestAudit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Audit")
}

// The Approval named old is of release 0.1.0.
const stored = `
- metadata: {name: edited, namespace: team, creationTimestamp: "2020-03-02T10:00:00Z"}
  spec:
    request: {tool: write_file, summary: a, arguments: {path: a}, context: {requester: carol}}
    decision: approve
    scope: run
    editedArguments: {path: out/a}
    comment: =1+1
    decidedBy: alice
    decidedAt: "2020-03-02T10:01:00Z"
- metadata: {name: pending}
- metadata: {name: old, namespace: team, creationTimestamp: "2020-03-01T10:00:00Z", annotations: {gatehouse.dev/creator: dave}}
  spec: {request: {tool: run_command, summary: "rm\e[2J\nx", arguments: {}}, decision: reject, decidedBy: bob}
  status: {conditions: [{type: Decided, status: "True", lastTransitionTime: "2020-03-01T10:00:30Z"}]}
`

var _ = Describe("audit", func() {
	var asked string
	// audit runs the command against a server that gives one Approval a page.
	audit := func(args ...string) (string, error) {
		var all []v1alpha1.Approval
		Expect(yaml.UnmarshalStrict([]byte(stored), &all)).To(Succeed())
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked = r.URL.String()
			i, _ := strconv.Atoi(r.FormValue("continue"))
			page := v1alpha1.ApprovalList{Items: all[i : i+1]}
			page.APIVersion, page.Kind = v1alpha1.GroupVersion.String(), "ApprovalList"
			if i+1 < len(all) {
				page.Continue = strconv.Itoa(i + 1)
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(page)
		}))
		defer server.Close()
		streams, _, out, _ := genericiooptions.NewTestIOStreams()
		cluster := cli.NewCluster()
		cmd := cluster.AddFlags(auditcmd.NewAudit(terminal.Streams{IOStreams: streams}, cluster))[0]
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		cmd.SetArgs(append(args, "--kubeconfig", os.DevNull, "--server", server.URL, "-n", "team"))
		err := cmd.Execute()
		return out.String(), err
	}

	It("lists the decisions of every page, oldest first", func() {
		Expect(audit("-A", "-l", "a=b")).To(MatchRegexp(`^NAMESPACE +DECIDED .*\n` +
			`team .* 30s +bob +rejected +- +dave +old +run_command +rm\\u001b\[2J\\nx\n` +
			`team .* 1m0s +alice +approved as edited +once +carol +edited +write_file +out/a\n$`))
		Expect(asked).To(And(ContainSubstring("v1alpha1/approvals?"), ContainSubstring("labelSelector=a%3Db"), ContainSubstring("limit=")))
	})

	It("writes CSV in which no text is a formula", func() {
		printed, err := audit("-o", "csv")
		Expect(err).NotTo(HaveOccurred())
		Expect(csv.NewReader(strings.NewReader(printed)).ReadAll()).To(HaveExactElements(
			ContainElement("decidedBy"), ContainElement("2020-03-01T10:00:30Z"), ContainElements("'=1+1", `{"path":"a"}`, `{"path":"out/a"}`)))
	})

	DescribeTable("filters", func(flags string, names ...string) {
		printed, err := audit(append(strings.Fields(flags), "-o", "json")...)
		Expect(err).NotTo(HaveOccurred())
		var found []string
		for line := range strings.Lines(printed) {
			var r struct{ Approval string }
			Expect(json.Unmarshal([]byte(line), &r)).To(Succeed())
			found = append(found, r.Approval)
		}
		Expect(found).To(HaveExactElements(names))
	},
		Entry(nil, "--since 2020-03-02T10:01:00Z", "edited"),
		Entry(nil, "--since 2020-01-01 --until 2020-03-02T10:01:00Z", "old"),
		Entry(nil, "--since 24h"),
		Entry(nil, "--until 7d --by alice --by bob", "old", "edited"),
		Entry(nil, "--by alice", "edited"),
		Entry(nil, "--requester dave", "old"),
		Entry(nil, "--decision reject", "old"),
	)

	DescribeTable("refuses", func(flags, says string) {
		Expect(audit(strings.Fields(flags)...)).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, "--since yesterday", "24h or 7d"),
		Entry(nil, "--since=-1h", "24h or 7d"),
		Entry(nil, "--since 1h --until 2h", "earlier than --until"),
		Entry(nil, "--decision yes", "approve or reject"),
		Entry(nil, "-o yaml", "json or csv"),
		Entry(nil, "-l a=(", "--selector"),
	)
})
