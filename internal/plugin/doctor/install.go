package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

func checkKinds(served []metav1.APIResource) Check {
	const crds checkName = "CRDs"
	missing := []string{
		v1alpha1.AgentRunKind, v1alpha1.AgentBatchKind, v1alpha1.AgentScheduleKind, v1alpha1.AgentTemplateKind, v1alpha1.AgentRequestKind,
		v1alpha1.ApprovalKind, v1alpha1.ToolPolicyKind, v1alpha1.ClusterToolPolicyKind,
	}
	for _, resource := range served {
		missing = slices.DeleteFunc(missing, func(kind string) bool { return kind == resource.Kind })
	}
	if len(missing) > 0 {
		return crds.result(Failed, "the cluster does not serve "+strings.Join(missing, ", "), reinstall)
	}
	return crds.result(OK, "every kind of "+v1alpha1.GroupVersion.String()+" is served", "")
}

func checkManager(r release) Check {
	const manager checkName = "manager"
	d := r.Deployment
	ready, wanted := d.Status.ReadyReplicas, *d.Spec.Replicas
	message := fmt.Sprintf("%d of %d replicas of %s/%s are ready", ready, wanted, d.Namespace, d.Name)
	remedy := "See why with: " + describePodsCommand(d.ObjectMeta, d.Spec.Selector)
	switch {
	case wanted == 0:
		return manager.result(Failed, message, "Set the chart's manager.replicas to 1 or more.")
	case ready == 0:
		return manager.result(Failed, message, remedy)
	case ready < wanted:
		return manager.result(Warning, message, remedy)
	case d.Status.UpdatedReplicas < d.Status.Replicas:
		return manager.result(Warning, message+", but a rollout has not ended", remedy)
	default:
		return manager.result(OK, message, "")
	}
}

// checkInstallers reports at most warnings. Only the sandbox tests on the nodes can tell whether the profiles are in
// place.
func checkInstallers(ctx context.Context, cluster *client.Client) (checks []Check) {
	const installer checkName = "installer"
	all, err := list[appsv1.DaemonSet](ctx, cluster, appsv1.SchemeGroupVersion.WithResource("daemonsets"), chartSelector)
	if err != nil {
		return []Check{installer.unknown(err)}
	}
	if len(all) == 0 {
		return []Check{installer.result(OK, "there is none, so the nodes' profiles are left to you", "")}
	}
	for i := range all {
		d := &all[i]
		ready, wanted := d.Status.NumberReady, d.Status.DesiredNumberScheduled
		message := fmt.Sprintf("%s/%s is ready on %d of %d nodes", d.Namespace, d.Name, ready, wanted)
		switch {
		case wanted == 0 && d.Spec.Template.Labels["app.kubernetes.io/component"] == "apparmor-installer":
			// The AppArmor installer leaves the nodes where bubblewrap works without it.
			checks = append(checks, installer.result(OK, fmt.Sprintf("%s/%s has no pods, as none of its nodes needs the AppArmor profile", d.Namespace, d.Name), ""))
		case wanted == 0:
			checks = append(checks, installer.result(Warning, message, "Check the chart's nodeInstaller.nodeSelector and nodeInstaller.tolerations."))
		case d.Status.CurrentNumberScheduled == 0:
			checks = append(checks, installer.result(Warning, message, fmt.Sprintf(
				"It has no pods. Its namespace must allow Pod Security \"privileged\"; see: kubectl describe daemonset -n %s %s", d.Namespace, d.Name)))
		case ready < wanted:
			checks = append(checks, installer.result(Warning, message, "See why with: "+describePodsCommand(d.ObjectMeta, d.Spec.Selector)))
		default:
			checks = append(checks, installer.result(OK, message, ""))
		}
	}
	return checks
}
