package doctor

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

var admissionResource = admissionv1.SchemeGroupVersion.WithResource

func checkWebhooks(ctx context.Context, cluster *client.Client, r release) Check {
	const webhooks subject = "webhooks"
	count := 0
	for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		// The two kinds have the same fields, as far as they are read here.
		all, err := list[admissionv1.ValidatingWebhookConfiguration](ctx, cluster, admissionResource(resource), ofChart)
		if err != nil {
			return webhooks.unknown(err)
		}
		i := slices.IndexFunc(all, func(c admissionv1.ValidatingWebhookConfiguration) bool { return c.Name == r.clusterName })
		if i < 0 || len(all[i].Webhooks) == 0 {
			return webhooks.is(Failed, r.String()+" has no webhooks among the "+resource, reinstall)
		}
		for _, webhook := range all[i].Webhooks {
			count++
			if !holdsValidCA(webhook.ClientConfig.CABundle) {
				return webhooks.is(Failed, webhook.Name+" of "+r.String()+" has no valid CA", "The manager puts it in. Check that it runs, and that no GitOps tool resets caBundle.")
			}
			if policy := webhook.FailurePolicy; policy != nil && *policy != admissionv1.Fail {
				return webhooks.is(Failed, webhook.Name+" of "+r.String()+" is passed over whenever it cannot be reached", "Set its failurePolicy back to Fail.")
			}
		}
	}
	return webhooks.is(OK, fmt.Sprintf("%s has %d, each with a valid CA", r, count), "")
}

func holdsValidCA(bundle []byte) bool {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil && time.Now().Before(ca.NotAfter) {
			return true
		}
	}
	return false
}

// checkAdmission shows that the API server reaches the webhooks, by a run whose prompt is blank.
func checkAdmission(ctx context.Context, cluster *client.Client) Check {
	const admission subject = "admission"
	err := cluster.TryRun(ctx, &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{GenerateName: "doctor-"}, Spec: v1alpha1.AgentRunSpec{Prompt: " "}})
	if _, forbidden := errors.AsType[*client.MissingRightError](err); forbidden {
		return admission.unknown(err)
	}
	switch said := fmt.Sprint(err); {
	case strings.Contains(said, `.gatehouse.dev" denied the request`):
		return admission.is(OK, "a webhook refused a faulty run, in a dry run", "")
	case strings.Contains(said, "failed calling webhook") && strings.Contains(said, "x509"):
		return admission.is(Failed, said, "The API server does not trust the webhook's certificate. Restart the manager, which puts the CA in again.")
	case strings.Contains(said, "failed calling webhook"):
		return admission.is(Failed, said, "Check that the manager is ready, and that firewalls and NetworkPolicies let the API server reach its pods on port 9443.")
	case err == nil, strings.Contains(said, " is invalid: "):
		return admission.is(Failed, "no webhook refused a faulty run", reinstall)
	default:
		return admission.is(Unknown, "not checked: "+said, "Check that Gatehouse is installed, and name with -n a namespace in which you can create runs.")
	}
}

func checkPolicies(ctx context.Context, cluster *client.Client, r release) Check {
	const admissionPolicies subject = "admission policies"
	policies, err := list[admissionv1.ValidatingAdmissionPolicy](ctx, cluster, admissionResource("validatingadmissionpolicies"), ofChart)
	if err != nil {
		return admissionPolicies.unknown(err)
	}
	bindings, err := list[admissionv1.ValidatingAdmissionPolicyBinding](ctx, cluster, admissionResource("validatingadmissionpolicybindings"), ofChart)
	if err != nil {
		return admissionPolicies.unknown(err)
	}
	wanted := []string{"approvals", "archives", "creator", "nodes", "steering"}
	if len(r.namespaces) > 0 && !r.secondary {
		wanted = append(wanted, "unserved")
	}
	var names []string
	for _, guarded := range wanted {
		name := r.clusterName + "-" + guarded
		if !slices.ContainsFunc(policies, func(p admissionv1.ValidatingAdmissionPolicy) bool { return p.Name == name }) {
			return admissionPolicies.is(Failed, "the ValidatingAdmissionPolicy "+name+" is missing", reinstall)
		}
		if !slices.ContainsFunc(bindings, func(b admissionv1.ValidatingAdmissionPolicyBinding) bool {
			return b.Spec.PolicyName == name && slices.Contains(b.Spec.ValidationActions, admissionv1.Deny)
		}) {
			return admissionPolicies.is(Failed, name+" has no binding that denies", reinstall)
		}
		names = append(names, name)
	}
	return admissionPolicies.is(OK, strings.Join(names, ", ")+" are enforced", "")
}
