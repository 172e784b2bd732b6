package console_test

import (
	"net/http"
	"net/url"
	"strconv"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const startTemplate = `
description: Fixes a bug in one of our repositories.
parameters:
  required: [repo, task]
  properties:
    repo: {enum: [api, web], description: The repository to work in.}
    task: {type: string, maxLength: 2000, description: What is wrong.}
    ref: {type: string, default: main}
    tries: {type: integer, minimum: 1, maximum: 5, default: 2}
    tests: {type: boolean}
    due: {type: string, format: date}
run:
  prompt: "{{ params.task }} Tries: {{ params.tries }}. Tests: {{ params.tests }}. Due: {{ params.due }}."
  policyRef: {name: careful}
  workspace: {git: {url: "https://git.example.com/acme/{{ params.repo }}", ref: "{{ params.ref }}"}}
  ` + modelYAML

func startRequests() []v1alpha1.AgentRequest {
	GinkgoHelper()
	var list v1alpha1.AgentRequestList
	Expect(admin.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
	return list.Items
}

var _ = Describe("Starting from a template", func() {
	const button = "Start the run"
	var template *v1alpha1.AgentTemplate
	var alice *person
	var path string
	valid := url.Values{"param.repo": {"api"}, "param.task": {"Mend it."}}
	BeforeEach(func() {
		seedPolicy("careful", "profile: coding")
		template, alice, path = seedTemplate("fix", startTemplate), newPerson("alice", requesterRole), consolepath.Template(namespace, "fix")
	})

	It("works in a browser, keeps what was typed after an error, and is accessible", func() {
		tab := alice.Open("/templates")
		tab.ExpectAccessible()
		tab.Click("fix")
		tab.Choose("repo", "web")
		tab.Type("task", "\nThe login\nfails.")
		tab.Type("ref", "a b")
		tab.Click("No")
		tab.Click(button)
		Expect(tab.Text()).To(And(ContainSubstring("Nothing was started: correct the value of ref"), ContainSubstring(`must not hold " "`)))
		tab.ExpectAccessible()
		tab.Type("ref", "main")
		tab.Click(button)

		requests := startRequests()
		Expect(requests).To(HaveLen(1))
		Expect(requests[0].Spec.Parameters.Raw).To(MatchJSON(`{"repo": "web", "task": "\nThe login\nfails.", "tests": false}`))
		Expect(requests[0].Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "alice"))
		Expect(tab.Path()).To(Equal(consolepath.Request(namespace, requests[0].Name)))
	})

	It("makes one request of a form that is posted many times, even once the template is gone", func() {
		page := alice.Get(path)
		var posts sync.WaitGroup
		for range 4 {
			posts.Go(func() {
				defer GinkgoRecover()
				Expect(alice.Submit(page, button, valid).Path).To(HavePrefix("/requests/"))
			})
		}
		posts.Wait()
		Expect(startRequests()).To(HaveLen(1))
		second := alice.Get(path)
		made := alice.Submit(second, button, valid).Path
		Expect(admin.Delete(ctx, template)).To(Succeed())
		Expect(alice.Submit(second, button, valid).Path).To(Equal(made))
		Expect(startRequests()).To(HaveLen(2))
	})

	It("puts each error at its field", func() {
		page := alice.Submit(alice.Get(path), button, url.Values{"param.task": {hostile}, "param.tries": {"9"}, "param.due": {"soon"}})
		Expect(page.Status).To(Equal(http.StatusBadRequest))
		expectHarmless(page)
		Expect(page.Text).To(And(ContainSubstring("correct the value of repo, due, tries"), ContainSubstring("tries This must be at most 5, not 9")))
		Expect(startRequests()).To(BeEmpty())
	})

	It("starts nothing from a template that has changed or gone, and keeps what was typed", func() {
		page := alice.Get(path)
		Expect(admin.Delete(ctx, template)).To(Succeed())
		Expect(alice.Submit(page, button, valid)).To(And(HaveField("Status", http.StatusNotFound), HaveField("Text", ContainSubstring("task Mend it."))))

		seedTemplate("fix", `{description: `+strconv.QuoteToASCII(hostile)+`, parameters: {properties: {repo: {type: string}}}, run: {prompt: "Delete {{ params.repo }}", `+modelYAML+`}}`)
		changed := alice.Submit(page, button, valid)
		Expect(changed.Status).To(Equal(http.StatusConflict))
		Expect(changed.Text).To(And(ContainSubstring("was changed"), ContainSubstring("task Mend it."), ContainSubstring("Delete {{ params.repo }}")))
		expectHarmless(changed)
		expectHarmless(alice.Get("/templates"))
		Expect(startRequests()).To(BeEmpty())

		alice.Submit(changed, button, nil)
		Expect(startRequests()).To(ConsistOf(HaveField("Spec.Parameters.Raw", MatchJSON(`{"repo": "api"}`))))
	})

	It("shows admission's warnings before it starts the run", func() {
		seedTemplate("publish", `{run: {prompt: Go., `+modelYAML+`, policyRef: {name: careful},
			workspace: {git: {url: "https://git.example.com/acme/api"}, files: {a: b}}, outputs: {pullRequest: {forge: gitea, secretRef: {name: forge}}}}}`)
		warned := alice.Submit(alice.Get(consolepath.Template(namespace, "publish")), button, nil)
		Expect(warned.Text).To(And(ContainSubstring("The run has not started"), ContainSubstring("the pull request lacks them")))
		Expect(startRequests()).To(BeEmpty())
		alice.Submit(warned, "Start anyway", nil)
		Expect(startRequests()).To(HaveLen(1))
	})

	It("offers no start to a viewer, and refuses their post", func() {
		viewer := newPerson("bob", viewerRole)
		page := viewer.Get(path)
		Expect(page.Text).To(ContainSubstring("gatehouse-requester"))
		Expect(page.Buttons()).NotTo(ContainElement(button))
		Expect(viewer.Submit(alice.Get(path), button, valid).Status).To(Equal(http.StatusForbidden))
		Expect(startRequests()).To(BeEmpty())
	})
})
