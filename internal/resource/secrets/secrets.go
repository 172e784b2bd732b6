// Package secrets lists the Secrets and ServiceAccounts that an object names. It does no I/O.
package secrets

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Kind is the kind of object that a Reference names.
type Kind string

// The kinds that hold or yield credentials.
const (
	Secret         Kind = "Secret"
	ServiceAccount Kind = "ServiceAccount"
)

// Reference is a field that names a Secret or a ServiceAccount in its object's namespace.
type Reference struct {
	Path *field.Path
	Kind Kind
	// Name is empty if the field can stand for any name.
	Name string
}

// References returns what an object names. A field of a batch's template has one Reference for each name that the
// items give it.
func References(object runtime.Object) []Reference {
	var refs references
	spec := field.NewPath("spec")
	switch object := object.(type) {
	case *v1alpha1.AgentRun:
		refs.addRun(&object.Spec, spec)
	case *v1alpha1.AgentBatch:
		refs.addBatch(&object.Spec, spec)
		if kept := object.Status.Template; kept != nil {
			refs.addRun(&kept.Run, field.NewPath("status", "template", "run"))
		}
	case *v1alpha1.AgentSchedule:
		if run := object.Spec.RunTemplate; run != nil {
			refs.addRun(&run.Spec, spec.Child("runTemplate", "spec"))
		}
		if batch := object.Spec.BatchTemplate; batch != nil {
			refs.addBatch(&batch.Spec, spec.Child("batchTemplate", "spec"))
		}
	case *v1alpha1.AgentTemplate:
		refs.addRun(&object.Spec.Run, spec.Child("run"))
	case *v1alpha1.ToolPolicy:
		refs.addPolicy(&object.Spec, spec)
	}
	for i := range refs {
		if hasPlaceholder(refs[i].Name) {
			refs[i].Name = ""
		}
	}
	return refs
}

func hasPlaceholder(name string) bool { return strings.Contains(name, "{{") }

type references []Reference

// addSecret takes the path of the mapping that holds the name.
func (r *references) addSecret(name string, at *field.Path) {
	*r = append(*r, Reference{at.Child("name"), Secret, name})
}

func (r *references) addRun(spec *v1alpha1.AgentRunSpec, at *field.Path) {
	r.addModel(spec.Model, at.Child("model"))
	for i, fallback := range spec.FallbackModels {
		r.addModel(fallback, at.Child("fallbackModels").Index(i))
	}
	if git := spec.Git(); git != nil && git.SecretRef != nil {
		r.addSecret(git.SecretRef.Name, at.Child("workspace", "git", "secretRef"))
	}
	if store := spec.S3(); store != nil {
		r.addSecret(store.SecretRef.Name, at.Child("outputs", "s3", "secretRef"))
	}
	if request := spec.PullRequest(); request != nil {
		r.addSecret(request.SecretRef.Name, at.Child("outputs", "pullRequest", "secretRef"))
	}
	if spec.Pod != nil {
		for i, secret := range spec.Pod.ImagePullSecrets {
			r.addSecret(secret.Name, at.Child("pod", "imagePullSecrets").Index(i))
		}
	}
}

func (r *references) addModel(model v1alpha1.Model, at *field.Path) {
	if key := model.APIKeySecretRef; key != nil {
		r.addSecret(key.Name, at.Child("apiKeySecretRef"))
	}
	for i, header := range model.Headers {
		if key := header.SecretKeyRef; key != nil {
			r.addSecret(key.Name, at.Child("headers").Index(i).Child("secretKeyRef"))
		}
	}
	if identity := model.Identity; identity != nil {
		*r = append(*r, Reference{at.Child("identity", "serviceAccountName"), ServiceAccount, identity.ServiceAccountName})
	}
}

func (r *references) addPolicy(spec *v1alpha1.ToolPolicySpec, at *field.Path) {
	if spec.Network != nil {
		for i, rule := range spec.Network.Allow {
			r.addCredential(rule.Credential, at.Child("network", "allow").Index(i))
		}
	}
	for i, server := range spec.MCPServers {
		r.addCredential(server.Credential, at.Child("mcpServers").Index(i))
	}
}

func (r *references) addCredential(credential *v1alpha1.HostCredential, at *field.Path) {
	if credential != nil {
		r.addSecret(credential.SecretRef.Name, at.Child("credential", "secretRef"))
	}
}
