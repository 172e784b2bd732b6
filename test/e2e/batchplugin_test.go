package e2e_test

import (
	"net/http"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

var _ = It("The plugin steers a batch, follows it, gathers its results, and reruns the item that failed", func() {
	r := newRun()
	r.spec.Prompt = "Audit {{ item.name }}"
	load := func(turns ...script.Turn) {
		r.script.Turns = turns
		kubectlWith(toYAML(r.script), "replace", "--validate=false", "--raw", modelPath("scripts/"+r.name), "-f", "-")
	}
	load(script.Turn{When: "flaky", Fail: &script.Failure{Status: http.StatusBadRequest}},
		script.Turn{Calls: []script.Call{write("out/a", "found")}}, script.Turn{Say: "=1+1"})
	create := func(name string) {
		apply(toYAML(v1alpha1.AgentBatch{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentBatchKind},
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: v1alpha1.AgentBatchSpec{
				Template: v1alpha1.RunTemplate{Spec: r.spec}, Suspend: true,
				Items: []v1alpha1.BatchItem{{"name": "api"}, {"name": "../web"}, {"name": "flaky"}},
			},
		}))
	}

	create("unwanted")
	pluginPrints("suspend", "batch/unwanted")
	pluginPrints("cancel", "batch/unwanted")
	Expect(pluginFails("batch", "progress", "unwanted")).To(ContainSubstring("ended as Cancelled"))

	create("audit")
	pluginPrints("resume", "agentbatch/audit")
	bars, _ := pluginExits(1, "batch", "progress", "audit")
	Expect(bars).To(MatchRegexp(`3/3: 2 succeeded, 1 failed, 0 active, \d+ files? changed, [1-9].* tokens\n$`))
	Expect(strings.Split(pluginPrints("batch", "results", "audit", "-o", "csv"), "\n")).To(HaveExactElements(
		HavePrefix("index,"), MatchRegexp(`^0,api,Succeeded,.*,'=1\+1,`), HavePrefix("1,../web,Succeeded,"), HavePrefix("2,flaky,Failed,"), ""))

	dir := GinkgoT().TempDir()
	pluginPrints("cp", "batch/audit", dir)
	Expect(os.ReadFile(dir + "/api/out/a")).To(BeEquivalentTo("found"))
	Expect(os.ReadFile(dir + "/web@1/out/a")).To(BeEquivalentTo("found"))

	load(script.Turn{Say: "mended"})
	pluginPrints("batch", "rerun", "audit")
	Expect(pluginPrints("batch", "progress", "audit-rerun")).To(ContainSubstring("1/1: 1 succeeded"))
	Expect(pluginPrints("batch", "results", "audit-rerun")).To(MatchRegexp(`\n0 +flaky +Succeeded .* mended\n\nItems: 1 `))
})
