package doctor

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

// optionalWebhooks fail open. Runs must be cancellable while the manager is down, and the second only saves space.
var optionalWebhooks = []string{"stamp-canceller.gatehouse.dev", "untrack-approval.gatehouse.dev"}

var admissionResource = admissionv1.SchemeGroupVersion.WithResource

func checkWebhooks(ctx context.Context, cluster *client.Client, r release) Check {
	const webhooks checkName = "webhooks"
	count := 0
	var warning *Check
	for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		// Both kinds decode as ValidatingWebhookConfiguration, which has all the fields read here.
		all, err := list[admissionv1.ValidatingWebhookConfiguration](ctx, cluster, admissionResource(resource), chartSelector)
		if err != nil {
			return webhooks.unknown(err)
		}
		i := slices.IndexFunc(all, func(c admissionv1.ValidatingWebhookConfiguration) bool { return c.Name == r.clusterName })
		if i < 0 || len(all[i].Webhooks) == 0 {
			return webhooks.result(Failed, r.String()+" has no webhooks among the "+resource, reinstall)
		}
		for _, webhook := range all[i].Webhooks {
			count++
			if !holdsValidCA(webhook.ClientConfig.CABundle) {
				return webhooks.result(Failed, webhook.Name+" of "+r.String()+" has no valid CA", "The manager puts it in. Check that it runs, and that no GitOps tool resets caBundle.")
			}
			if policy := webhook.FailurePolicy; policy != nil && *policy != admissionv1.Fail && !slices.Contains(optionalWebhooks, webhook.Name) {
				return webhooks.result(Failed, webhook.Name+" of "+r.String()+" is passed over whenever it cannot be reached", "Set its failurePolicy back to Fail.")
			}
			if label := foreignLabel(webhook.NamespaceSelector); label != "" {
				warning = new(webhooks.result(Warning, webhook.Name+" of "+r.String()+" passes over namespaces by their label "+label,
					"AKS adds such selectors unless the chart is recent. Upgrade the release, and take them out with: kubectl edit "+resource+" "+r.clusterName))
			}
		}
	}
	if warning != nil {
		return *warning
	}
	return webhooks.result(OK, fmt.Sprintf("%s has %d, each with a valid CA", r, count), "")
}

// foreignLabel returns a label by which a selector picks namespaces, other than the name that the chart uses.
func foreignLabel(selector *metav1.LabelSelector) string {
	for _, expression := range cmp.Or(selector, &metav1.LabelSelector{}).MatchExpressions {
		if expression.Key != corev1.LabelMetadataName {
			return expression.Key
		}
	}
	return ""
}

func holdsValidCA(bundle []byte) bool {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil && time.Now().Before(ca.NotAfter) {
			return true
		}
	}
	return false
}

// checkAdmission tests that the API server reaches the webhooks. It sends a run with a blank prompt as a dry run, and
// expects a webhook to deny it. port is only for the remedy.
func checkAdmission(ctx context.Context, cluster *client.Client, port string) Check {
	const admission checkName = "admission"
	err := cluster.TryRun(ctx, &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{GenerateName: "doctor-"}, Spec: v1alpha1.AgentRunSpec{Prompt: " "}})
	if _, forbidden := errors.AsType[*client.MissingRightError](err); forbidden {
		return admission.unknown(err)
	}
	switch message := fmt.Sprint(err); {
	case strings.Contains(message, `.gatehouse.dev" denied the request`):
		return admission.result(OK, "a webhook refused a faulty run, in a dry run", "")
	case strings.Contains(message, "failed calling webhook") && strings.Contains(message, "certificate is valid for"):
		return admission.result(Failed, message, "Another server answers on the webhooks' port, as the kubelet does on Fargate. Set the chart's manager.webhookPort=9443.")
	case strings.Contains(message, "failed calling webhook") && strings.Contains(message, "x509"):
		return admission.result(Failed, message, "The API server does not trust the webhook's certificate. Restart the manager, which puts the CA in again.")
	case strings.Contains(message, "failed calling webhook"):
		return admission.result(Failed, message, "Check that the manager is ready, and that firewalls and NetworkPolicies let the API server reach its pods on the port "+port+".")
	case err == nil, strings.Contains(message, " is invalid: "):
		return admission.result(Failed, "no webhook refused a faulty run", reinstall)
	default:
		return admission.result(Unknown, "not checked: "+message, "Check that Gatehouse is installed, and name with -n a namespace in which you can create runs.")
	}
}

func checkPolicies(ctx context.Context, cluster *client.Client, r release) Check {
	const admissionPolicies checkName = "admission policies"
	policies, err := list[admissionv1.ValidatingAdmissionPolicy](ctx, cluster, admissionResource("validatingadmissionpolicies"), chartSelector)
	if err != nil {
		return admissionPolicies.unknown(err)
	}
	bindings, err := list[admissionv1.ValidatingAdmissionPolicyBinding](ctx, cluster, admissionResource("validatingadmissionpolicybindings"), chartSelector)
	if err != nil {
		return admissionPolicies.unknown(err)
	}
	wanted := []string{"approvals", "archives", "creator", "nodes", "requests", "steering"}
	if !r.secondary {
		wanted = append(wanted, "items")
	}
	if len(r.namespaces) > 0 && !r.secondary {
		wanted = append(wanted, "unserved")
	}
	var names []string
	for _, guarded := range wanted {
		name := r.clusterName + "-" + guarded
		if !slices.ContainsFunc(policies, func(p admissionv1.ValidatingAdmissionPolicy) bool { return p.Name == name }) {
			return admissionPolicies.result(Failed, "the ValidatingAdmissionPolicy "+name+" is missing", reinstall)
		}
		if !slices.ContainsFunc(bindings, func(b admissionv1.ValidatingAdmissionPolicyBinding) bool {
			return b.Spec.PolicyName == name && slices.Contains(b.Spec.ValidationActions, admissionv1.Deny)
		}) {
			return admissionPolicies.result(Failed, name+" has no binding that denies", reinstall)
		}
		names = append(names, name)
	}
	return admissionPolicies.result(OK, strings.Join(names, ", ")+" are enforced", "")
}
