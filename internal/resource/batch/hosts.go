package batch

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/placeholder"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// CheckHosts refuses each placeholder with which an item could choose the host that is sent a credential. Only admission
// calls it. It is not part of Compile, so that a batch that has already started can finish.
func CheckHosts(run *v1alpha1.RunTemplate, at *field.Path) field.ErrorList {
	const chooses = "would let an item choose the host that is sent "
	var c strict.Checker
	spec, at := &run.Spec, at.Child("spec")
	if w := spec.Workspace; w != nil && w.Git != nil && w.Git.SecretRef != nil && !placeholder.HasFixedPrefix(w.Git.URL, placeholder.WholeHost) {
		c.Problem(at.Child("workspace", "git", "url"), chooses+"the credential of secretRef; write out the host and the slash after it, and give "+
			`the items only the path, as in "https://git.example.com/{{ item.repo }}". Use one batch for each host, or no secretRef for public repositories`)
	}
	if request := spec.PullRequest(); request != nil {
		// With a credential for the clone, the URL has been checked above.
		if git := spec.Git(); git != nil && git.SecretRef == nil && !placeholder.HasFixedPrefix(git.URL, placeholder.WholeHost) {
			c.Problem(at.Child("workspace", "git", "url"), chooses+"the forge's credential; write out the host and the slash after it, "+
				`as in "https://git.example.com/{{ item.repo }}", and use one batch for each host`)
		}
		if !placeholder.HasFixedPrefix(request.APIURL, placeholder.WholeHost) {
			c.Problem(at.Child("outputs", "pullRequest", "apiURL"), chooses+"the forge's credential; write it out, and use one batch for each host")
		}
	}
	for i, model := range spec.Models() {
		modelAt := at.Child("model")
		if i > 0 {
			modelAt = at.Child("fallbackModels").Index(i - 1)
		}
		switch {
		case len(model.SecretKeys()) == 0 && model.Identity == nil:
		case !placeholder.HasFixedPrefix(model.BaseURL, placeholder.WholeHost):
			c.Problem(modelAt.Child("baseURL"), chooses+"the model's credential; write out the host and the slash after it, "+
				`as in "https://llm.example.com/{{ item.path }}", and use one batch for each host`)
		case model.BaseURL == "" && !placeholder.HasFixedPrefix(model.Name, placeholder.WholeProvider):
			c.Problem(modelAt.Child("name"), chooses+`the model's credential; write out the provider, as in "openai:{{ item.model }}", and use one batch for each provider`)
		}
	}
	if out := spec.Outputs; out != nil && out.S3 != nil && !placeholder.HasFixedPrefix(out.S3.Endpoint, placeholder.WholeHost) {
		c.Problem(at.Child("outputs", "s3", "endpoint"), chooses+"the store's credential; write it out, and put the placeholder in prefix")
	}
	return c.Errors
}
