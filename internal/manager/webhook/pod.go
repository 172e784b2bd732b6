package webhook

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	imageName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]*$`)

	// sandboxVariables are set for each process by its sandbox.
	sandboxVariables = []string{"HOME", "TMPDIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"}
	resourceNames    = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
)

func checkToolbox(toolbox *v1alpha1.Toolbox, at *field.Path) field.ErrorList {
	var c strict.Checker
	if toolbox.Image != "" && !isImageName(toolbox.Image) {
		c.Invalid(at.Child("image"), toolbox.Image, "must be an image's name, such as golang:1.26")
	}
	if user := toolbox.RunAsUser; user != nil && *user == 0 {
		c.Problem(at.Child("runAsUser"), "cannot be root; leave it out, and an image made for root runs as an ordinary user")
	}
	for i, variable := range toolbox.Env {
		switch at := at.Child("env").Index(i); {
		case !variableName.MatchString(variable.Name):
			c.Invalid(at.Child("name"), variable.Name, "must be the name of a variable, such as GOFLAGS")
		case slices.Contains(sandboxVariables, variable.Name):
			c.Invalid(at.Child("name"), variable.Name, "is set by the sandbox; remove it")
		case strings.Contains(variable.Value, "\x00"):
			c.Problem(at.Child("value"), "holds a NUL character; remove it")
		}
	}
	checkRequirements(&c, toolbox.Resources, at.Child("resources"))
	return c.Errors
}

func isImageName(name string) bool {
	return imageName.MatchString(name) && !strings.Contains(name, "://")
}

func checkRequirements(c *strict.Checker, r *v1alpha1.Resources, at *field.Path) {
	if r == nil {
		return
	}
	checkResources(c, r.Requests, at.Child("requests"))
	checkResources(c, r.Limits, at.Child("limits"))
	for name, request := range r.Requests {
		if limit, limited := r.Limits[name]; limited && request.Cmp(limit) > 0 {
			c.Problem(at.Child("requests").Key(string(name)), "is above its limit of %s; lower it, or raise the limit", &limit)
		}
	}
}

func checkResources(c *strict.Checker, list corev1.ResourceList, at *field.Path) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if extended := strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix); !extended {
			strict.OneOf(c, at, name, resourceNames)
		}
		if quantity := list[name]; quantity.Sign() < 0 {
			c.Problem(at.Key(string(name)), "cannot be negative")
		}
	}
}

func checkPod(pod *v1alpha1.PodSettings, at *field.Path) field.ErrorList {
	c := strict.Checker{Errors: slices.Concat(
		metavalidation.ValidateLabels(pod.Labels, at.Child("labels")),
		metavalidation.ValidateLabels(pod.NodeSelector, at.Child("nodeSelector")),
		apivalidation.ValidateAnnotations(pod.Annotations, at.Child("annotations")),
	)}
	refuseReserved(&c, pod.Labels, podspec.FixedLabels, at.Child("labels"))
	refuseReserved(&c, pod.Annotations, podspec.FixedAnnotations, at.Child("annotations"))
	refuseReserved(&c, pod.NodeSelector, map[string]string{corev1.LabelOSStable: "linux"}, at.Child("nodeSelector"))
	for i, secret := range pod.ImagePullSecrets {
		c.Errors = append(c.Errors, checkName(secret.Name, at.Child("imagePullSecrets").Index(i).Child("name"), "Secret")...)
	}
	return c.Errors
}

// refuseReserved refuses the keys that Gatehouse would overwrite, or that would change the pod's confinement.
func refuseReserved(c *strict.Checker, given, fixed map[string]string, at *field.Path) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value, isFixed := fixed[key]
		ours := strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") || key == "app.kubernetes.io/managed-by"
		if ours || isFixed && value != given[key] || choosesConfinement(key) {
			c.Problem(at.Key(key), "is set by Gatehouse; remove it")
		}
	}
}

// choosesConfinement reports whether a key picks a security profile. OpenShift still acts on the seccomp annotations.
func choosesConfinement(key string) bool {
	return key == podspec.RequiredSCCAnnotation ||
		strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) ||
		strings.HasPrefix(key, "container.seccomp.security.alpha.kubernetes.io/")
}
