package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/gitea/localgitea"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
)

var _ = It("The sample that changes many repositories opens a pull request in each of 8", pullRequestSpecs, func() {
	f := sharedForge()
	var repos []repo
	list := "name,repo,team\n"
	for i := range 8 {
		p := repo{must(f.NewRepository(fmt.Sprintf("%s-%d", namespace, i), map[string]string{"README.md": "See https://wiki.example.com/start.\n"}))}
		Expect(p.AddLabel("backend")).To(Succeed())
		repos, list = append(repos, p), list+fmt.Sprintf("app-%d,%s/%s,backend\n", i, localgitea.User, p.Name)
	}
	r := newRun(call("edit_file", args{"path": "README.md", "old_text": "wiki.example.com", "new_text": "docs.example.com"}))
	r.script.Turns[1].Say = "Link to the new wiki"
	r.loadScript()

	// Only the host, the list and the model differ from the sample.
	sample := strings.ReplaceAll(string(must(os.ReadFile(root+"config/samples/many-repositories.yaml"))), "git.example.com", f.Host)
	documents := strings.Split(sample, "\n---\n")
	Expect(documents).To(HaveLen(3))
	var items corev1.ConfigMap
	var batch v1alpha1.AgentBatch
	Expect(yaml.UnmarshalStrict([]byte(documents[1]), &items)).To(Succeed())
	Expect(yaml.UnmarshalStrict([]byte(documents[2]), &batch)).To(Succeed())
	items.Data["repositories.csv"], batch.Spec.Template.Spec.Model = list, r.spec.Model
	apply(documents[0] + "\n---\n" + toYAML(items) + "---\n" + toYAML(batch))

	Eventually(func() []v1alpha1.Approval { return get[v1alpha1.ApprovalList]("approvals").Items }, 4*time.Minute, 2*time.Second).Should(HaveLen(len(repos)))
	pluginPrints("approve", "-l", v1alpha1.BatchLabel+"="+batch.Name, "--yes", boundUser("approver"))
	Expect(pluginPrints("batch", "progress", batch.Name)).To(ContainSubstring("8/8: 8 succeeded"))

	table := pluginPrints("batch", "results", batch.Name)
	rows := must(csv.NewReader(strings.NewReader(pluginPrints("batch", "results", batch.Name, "-o", "csv"))).ReadAll())
	results := json.NewDecoder(strings.NewReader(pluginPrints("batch", "results", batch.Name, "-o", "json")))
	for i, p := range repos {
		opened := p.onlyPullRequest()
		Expect(opened).To(And(HaveField("Title", "Link to the new wiki"), HaveField("Labels", ConsistOf(HaveField("Name", "backend")))))
		Expect(p.file(opened.Head.Ref, "README.md")).To(Equal("See https://docs.example.com/start.\n"))

		Expect(table).To(MatchRegexp(`\n%d +app-%[1]d +Succeeded .* Opened +%s\n`, i, opened.HTMLURL))
		Expect(rows[i+1][slices.Index(rows[0], "pullRequestURL")]).To(Equal(opened.HTMLURL))
		var result batchresult.Result
		Expect(results.Decode(&result)).To(Succeed())
		Expect(result.PullRequest).To(HaveField("URL", opened.HTMLURL))
	}
})
