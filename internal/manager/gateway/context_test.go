package gateway

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var _ = It("tells an approver what the run is for, escaped, bounded and without credentials", func() {
	run := &v1alpha1.AgentRun{}
	run.Annotations = map[string]string{v1alpha1.CreatorAnnotation: "carl", v1alpha1.ItemAnnotation: "billing"}
	run.Annotations[v1alpha1.OriginAnnotation] = "gatehouse.dev/batch=py312,gatehouse.dev/item=3"
	run.Spec.Prompt = "Upgrade\nPython. " + strings.Repeat("x", 1<<20)
	run.Spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: "https://user:s3cret@example.com/a.git?token=s3cret"}}

	Expect(contextOf(run, gatewayrpc.Ask{ModelSaid: "Safe.\n\x1b[2J"})).To(And(
		HaveField("Task", MatchRegexp(`^Upgrade Python\. x{1,300}\[cut`)), HaveField("Requester", "carl"),
		HaveField("Repository", "https://example.com/a.git"), HaveField("Item", "py312, item 3: billing"), HaveField("ModelSaid", `Safe. \u001b[2J`),
	))
})
