package manager_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"text/template"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/test/cijob"
)

// onboardingSample makes a namespace of its own, so the specs that apply every sample leave it to this file.
const onboardingSample = root + "/config/samples/onboard-team.yaml"

// inSpecNamespace returns an example's text with the spec's namespace in place of the example's.
func inSpecNamespace(file string) string {
	return strings.NewReplacer("team-web", namespace, "namespace: argo-events", "namespace: "+namespace).Replace(fileText(file))
}

var _ = Describe("The examples", func() {
	It("onboard a team, whose policy author can change its template, and whose guardrail admits the one for issues", func() {
		// The spec's namespace exists, and kubectl warns of an object that it did not create.
		_, team, _ := strings.Cut(inSpecNamespace(onboardingSample), "\n---\n")
		DeferCleanup(func() { Expect(kubectl("", "delete", "clustertoolpolicy", namespace)).Error().NotTo(HaveOccurred()) })
		Expect(apply(team, "--warnings-as-errors")).To(Succeed())
		Eventually(kubectl).WithArguments("", "patch", "agenttemplate", "analyse", "--type=merge", "-p", `{"spec": {"run": {"model": {"temperature": 0}}}}`,
			"--as=lea", "--as-group=web-leads").Should(ContainSubstring("patched"))
		Expect(apply(fileText(root+"/examples/events/fix-issue.yaml"), "--warnings-as-errors")).To(Succeed())
	})

	Describe("of events", func() {
		const name = "app-issue-1234567"
		var runner cijob.Runner
		edited := cijob.Issue{Number: cijob.Hostile.Number, Title: "Another title", Label: "agent"}
		bare := cijob.Issue{Number: 7, Title: "No description", Label: "agent"}

		BeforeEach(func() {
			Expect(apply(fileText(root + "/examples/events/fix-issue.yaml"))).To(Succeed())
			runner = cijob.Runner{
				Root: root, Kubectl: kubectlCommand[0], Server: adminConfig.Host, Authority: string(adminConfig.CAData),
				Namespace: namespace, Token: tokenOf(namespace, "issue-bot", nil),
			}
		})
		requests := func() []v1alpha1.AgentRequest {
			GinkgoHelper()
			list := &v1alpha1.AgentRequestList{}
			Expect(admin.List(ctx, list, client.InNamespace(namespace))).To(Succeed())
			return list.Items
		}
		hasRunFor := func(name string, issue cijob.Issue) {
			GinkgoHelper()
			Eventually(current(&v1alpha1.AgentRun{ObjectMeta: named(name)})).Should(HaveField("Spec.Prompt", issue.Prompt()))
		}

		DescribeTable("make one request for an issue, with its exact text", func(job func(cijob.Runner, cijob.Issue) error) {
			Expect(job(runner, cijob.Hostile)).To(Succeed())
			runner.StoredToken = true
			Expect(job(runner, cijob.Hostile)).To(Succeed())
			Expect(job(runner, edited)).To(Succeed())
			Expect(requests()).To(ConsistOf(HaveField("Name", name)))
			hasRunFor(name, cijob.Hostile)

			Expect(job(runner, bare)).To(Succeed())
			hasRunFor("app-issue-7", bare)
			Expect(job(runner, cijob.Issue{Number: 8, Title: "Long", Body: strings.Repeat("x", 65537), Label: "agent"})).To(failWith("body", "65536"))

			By("failing if someone else has taken the name")
			Expect(apply(`
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRequest
metadata: {name: app-issue-9}
spec: {templateRef: {name: fix-issue}, parameters: {number: 9, title: Taken, body: ""}}`)).To(Succeed())
			Expect(job(runner, cijob.Issue{Number: 9, Title: "Real", Label: "agent"})).To(failWith("No request of"))
		},
			Entry("in GitHub Actions", cijob.Runner.GitHub),
			Entry("in GitLab CI", cijob.Runner.GitLab),
		)

		It("make none in GitLab CI for an issue with another label", func() {
			Expect(runner.GitLab(cijob.Issue{Number: 7, Title: "Other", Label: "no-agent"})).To(Succeed())
			Expect(requests()).To(BeEmpty())
		})

		It("have a Sensor whose request is accepted once", func() {
			documents := strings.SplitN(inSpecNamespace(root+"/examples/events/argo-events.yaml"), "\n---\n", 3)
			Expect(apply(documents[2])).To(Succeed())
			raw, err := yaml.YAMLToJSON([]byte(documents[1]))
			Expect(err).NotTo(HaveOccurred())
			sensor := gjson.GetBytes(raw, "spec")
			config := rest.AnonymousClientConfig(adminConfig)
			config.BearerToken = tokenOf(namespace, sensor.Get("template.serviceAccountName").Str, nil)
			account := clientFor(config)
			deliver := func(issue cijob.Issue) error {
				return account.Create(ctx, sensorRequest(sensor, issue), client.FieldValidation("Strict"))
			}

			Eventually(deliver).WithArguments(cijob.Hostile).Should(Succeed())
			Expect(deliver(cijob.Hostile)).To(failWith("already exists"))
			Expect(deliver(bare)).To(Succeed())
			hasRunFor(name, cijob.Hostile)
			hasRunFor("app-issue-7", bare)
			Expect(sensorRequest(sensor, cijob.Issue{Number: 8, Label: "no-agent"})).To(BeNil())
		})
	})
})

// sensorRequest returns what a Sensor would create for an issue's event, or nil if a filter drops the event. It
// imitates the parts of Argo Events that the example uses.
func sensorRequest(sensor gjson.Result, issue cijob.Issue) *unstructured.Unstructured {
	GinkgoHelper()
	body := issue.GitHubEvent()
	body["X-GitHub-Event"] = "issues"
	raw, err := json.Marshal(map[string]any{"body": body})
	Expect(err).NotTo(HaveOccurred())
	event := gjson.ParseBytes(raw)
	for _, filter := range sensor.Get("dependencies.0.filters.data").Array() {
		if !regexp.MustCompile(filter.Get("value.0").Str).MatchString(event.Get(filter.Get("path").Str).Str) {
			return nil
		}
	}

	trigger := sensor.Get("triggers.0.template.k8s")
	request := parse(trigger.Get("source.resource").Raw)
	for _, parameter := range trigger.Get("parameters").Array() {
		dest := strings.Split(parameter.Get("dest").Str, ".")
		value := sensorValue(parameter.Get("src"), event)
		if parameter.Get("operation").Str == "append" {
			before, _, _ := unstructured.NestedString(request.Object, dest...)
			value = before + value.(string)
		}
		Expect(unstructured.SetNestedField(request.Object, value, dest...)).To(Succeed())
	}
	return request
}

func sensorValue(source, event gjson.Result) any {
	GinkgoHelper()
	if text := source.Get("dataTemplate").Str; text != "" {
		var out strings.Builder
		Expect(template.Must(template.New("").Parse(text)).Execute(&out, map[string]any{"Input": event.Value()})).To(Succeed())
		if out.String() == "" || out.String() == "<no value>" {
			return source.Get("value").Value()
		}
		return out.String()
	}
	found := event.Get(source.Get("dataKey").Str)
	Expect(found.Exists()).To(BeTrue(), "the event lacks %s", source.Get("dataKey"))
	if source.Get("useRawData").Bool() {
		return found.Value()
	}
	return found.String()
}
