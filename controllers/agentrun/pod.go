package agentrun

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/adopt"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
)

// createPod creates the pod of the run's next attempt, and records it in the run's status.
func (r *Reconciler) createPod(ctx context.Context, run *v1alpha1.AgentRun, seen observed, now time.Time) (decision, error) {
	switch missing, err := r.checkConfigMaps(ctx, run); {
	case err != nil:
		return decision{}, err
	case missing != nil:
		return stuckAndPoll(run, missing, now), nil
	}
	denied, err := r.checkServiceAccount(ctx, run)
	switch {
	case err != nil:
		return decision{}, err
	case denied != nil && !run.Spec.Cancel:
		return stuckAndPoll(run, denied, now), nil
	}
	if blocked, err := r.ensureClaim(ctx, run, now); blocked != nil || err != nil {
		return *cmp.Or(blocked, &decision{}), err
	}
	namespace := policystore.Namespace()
	if err := r.Client.Get(ctx, client.ObjectKey{Name: run.Namespace}, namespace); err != nil {
		return decision{}, fmt.Errorf("reading the namespace: %w", err)
	}
	pods := r.Pods.In(namespace)
	if wait, err := r.prepareClaim(ctx, run, pods, seen, now); wait != nil || err != nil {
		return *cmp.Or(wait, &decision{}), err
	}
	bundle, err := r.CABundle(ctx)
	if err != nil {
		return decision{}, err
	}
	status := &run.Status
	pod := pods.Build(run, podspec.Attempt{Number: status.Attempts + 1, Sandbox: seen.sandbox, CABundle: bundle, Credentials: seen.credentials})
	if denied != nil {
		pod.Spec.ServiceAccountName = "" // a cancelled run would use the ServiceAccount only for its imagePullSecrets
	}
	if err := r.submitPod(ctx, run, pod); isRefusal(err) {
		return creationRefused(run, v1alpha1.ReasonPodRefused, "pod", err, now), nil
	} else if err != nil {
		return decision{}, fmt.Errorf("creating the pod: %w", err)
	}
	status.Attempts, status.PodName, status.PodUID, status.NextAttemptTime = status.Attempts+1, pod.Name, pod.UID, nil
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Created the run's pod", "pod", klog.KObj(pod), "attempt", status.Attempts, "sandbox", seen.sandbox)
	}
	return decision{state: starting}, nil
}

// submitPod creates or adopts a pod of a run. Kubernetes gives a pod its ServiceAccount's pull Secrets only if the pod
// names none, so submitPod adds them where the installation's pull Secrets alone would displace them.
func (r *Reconciler) submitPod(ctx context.Context, run *v1alpha1.AgentRun, pod *corev1.Pod) error {
	namesOwn := run.Spec.Pod != nil && len(run.Spec.Pod.ImagePullSecrets) > 0
	if len(r.Pods.PullSecrets) > 0 && !namesOwn {
		account, name := &corev1.ServiceAccount{}, cmp.Or(pod.Spec.ServiceAccountName, "default")
		// If the ServiceAccount is missing, the API server refuses the pod and says so.
		if err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, account); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the ServiceAccount %s: %w", name, err)
		}
		podspec.AddPullSecrets(pod, account.ImagePullSecrets)
	}
	return adopt.CreateOrAdopt(ctx, r.Client, r.APIReader, run, pod)
}

// isRefusal reports whether a failed create needs a person to act, rather than a retry. A failing webhook counts as a
// refusal.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsAlreadyExists(err) ||
		objectsize.Exceeded(err) || err != nil && strings.Contains(err.Error(), " webhook ")
}

// ensureClaim creates or checks the claim of a run with persistence. It returns a decision if the claim is refused or
// lost.
func (r *Reconciler) ensureClaim(ctx context.Context, run *v1alpha1.AgentRun, now time.Time) (*decision, error) {
	if run.Spec.Persistence == nil {
		return nil, nil
	}
	if run.Status.StartTime == nil {
		claim := podspec.Claim(run)
		if err := adopt.CreateOrAdopt(ctx, r.Client, r.APIReader, run, claim); isRefusal(err) {
			return new(creationRefused(run, v1alpha1.ReasonVolumeRefused, "volume", err, now)), nil
		} else if err != nil {
			return nil, fmt.Errorf("creating the claim: %w", err)
		}
		run.Status.ClaimName = claim.Name
		return nil, nil
	}
	existing := &corev1.PersistentVolumeClaim{}
	switch err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Status.ClaimName}, existing); {
	case apierrors.IsNotFound(err), existing.DeletionTimestamp != nil:
		return new(failed(&problem{v1alpha1.ReasonVolumeLost, fmt.Sprintf(
			"The claim %s was deleted, and with it the workspace and the journal.", run.Status.ClaimName)})), nil
	case err != nil:
		return nil, fmt.Errorf("reading the claim: %w", err)
	}
	return nil, nil
}

// checkConfigMaps looks for the run's ConfigMaps before the pod is created, because the kubelet reports a missing
// ConfigMap only in Events.
func (r *Reconciler) checkConfigMaps(ctx context.Context, run *v1alpha1.AgentRun) (*problem, error) {
	if run.Spec.Cancel {
		return nil, nil // the pod of a cancelled run mounts no ConfigMaps
	}
	for _, source := range cmp.Or(run.Spec.Workspace, &v1alpha1.Workspace{}).ConfigMaps {
		configMap := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}}
		switch err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: source.Name}, configMap); {
		case apierrors.IsNotFound(err):
			return &problem{v1alpha1.ReasonConfigMapNotFound, fmt.Sprintf("The ConfigMap %s does not exist. Create it, and the run goes on.", source.Name)}, nil
		case err != nil:
			return nil, fmt.Errorf("looking for the ConfigMap %s: %w", source.Name, err)
		}
	}
	return nil, nil
}

// syncPod deletes the pod if the decision says so, and otherwise keeps the pod's CA bundle up to date.
func (r *Reconciler) syncPod(ctx context.Context, pod *corev1.Pod, next decision) error {
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	if next.deletePod {
		if err := r.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the pod: %w", err)
		}
		return nil
	}
	bundle, err := r.CABundle(ctx)
	if err != nil || podEnded(pod) || pod.Annotations[podspec.CABundleAnnotation] == string(bundle) {
		return err
	}
	patch := client.MergeFrom(pod.DeepCopy())
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, podspec.CABundleAnnotation, string(bundle))
	if err := r.Client.Patch(ctx, pod, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("giving the pod the gateway's new certificates: %w", err)
	}
	return nil
}
