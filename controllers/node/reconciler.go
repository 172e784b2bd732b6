// Package node finds out which sandboxes work on each Linux node. For each sandbox it runs a proof: a pod with the
// privileges of a run's pod that tests the confinement. It records the results in an annotation and labels of the
// Node.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

const (
	// maxConcurrentNodes is how many nodes are proved at a time.
	maxConcurrentNodes = 8
	// pollInterval is how often the other nodes check whether they may start.
	pollInterval = 2 * time.Second
)

// Config says where proofs run, and what they can expect of the node installer.
type Config struct {
	// Namespace is where the proofs' pods run. PullSecrets are their image pull secrets.
	Namespace   string
	PullSecrets []corev1.LocalObjectReference
	// InstallsSeccomp and InstallsAppArmor say whether the installer provides the profiles that pods name.
	InstallsSeccomp, InstallsAppArmor bool
}

// Reconciler keeps each node's labels and record up to date.
type Reconciler struct {
	Config
	Client client.Client
	Pods   podspec.Config

	proofs client.Reader
	// busy holds the nodes that have a proof running. The controller has one worker, so busy needs no lock.
	busy sets.Set[string]
}

// Reconcile starts a node's due proofs, and records the results of finished ones.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	r.busy.Delete(request.Name)
	pods, err := r.podsOn(ctx, request.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	node := &corev1.Node{}
	if err := r.Client.Get(ctx, request.NamespacedName, node); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, fmt.Errorf("reading the node: %w", err)
	}
	if node.Labels[corev1.LabelOSStable] != "linux" {
		return ctrl.Result{}, r.remove(ctx, pods)
	}

	now := time.Now().UTC().Truncate(time.Second)
	record := nodes.Read(node)
	if basis := r.basis(node); record.With != basis {
		logr.FromContextOrDiscard(ctx).V(1).Info("Restarting the proofs, because the node is new or its boot, the image or a profile changed")
		// Pod names derive from the record, so store the record before creating any pod.
		pending := nodes.Proof{Outcome: nodes.Pending}
		return ctrl.Result{}, r.store(ctx, node, nodes.Record{With: basis, Since: now, Seccomp: pending, Landlock: pending})
	}
	var result ctrl.Result
	for _, t := range remainingProofs(&record) {
		name := t.podName(node.Name, &record)
		wait := r.advance(ctx, node, &record, t, pods[name], now)
		if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
			log.Info("Checked a sandbox's proof", "sandbox", t.sandbox, "outcome", t.proof.Outcome,
				"cause", t.proof.Cause, "tries", t.proof.Tries, "nodeReady", nodes.Ready(node), "requeueAfter", wait.String())
		}
		if wait > 0 && (result.IsZero() || wait < result.RequeueAfter) {
			result.RequeueAfter = wait
		}
		// Keep the pod until the cached Node shows its result. Otherwise the pod would be created again.
		delete(pods, name)
	}
	if err := errors.Join(r.store(ctx, node, record), r.remove(ctx, pods)); err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

// advance starts a try that is due, or records one that has ended. It returns when to reconcile again, or 0.
func (r *Reconciler) advance(ctx context.Context, node *corev1.Node, record *nodes.Record, t proofTask, pod *corev1.Pod, now time.Time) time.Duration {
	switch {
	case pod != nil:
		if result, ended := proofResult(pod, record, now); ended {
			t.end(result, now)
			return 0
		}
		r.busy.Insert(node.Name)
		return pod.CreationTimestamp.Add(podTimeout).Sub(now)
	case !nodes.Ready(node):
		return 0
	case now.Before(t.due()):
		return t.due().Sub(now)
	case !r.busy.Has(node.Name) && r.busy.Len() >= maxConcurrentNodes:
		return pollInterval
	}
	meta := metav1.ObjectMeta{Namespace: r.Namespace, Name: t.podName(node.Name, record), Labels: proofLabels}
	pod = r.Pods.Proof(meta, node.Name, t.sandbox)
	pod.Spec.ImagePullSecrets = r.PullSecrets
	if err := r.Client.Create(ctx, pod); client.IgnoreAlreadyExists(err) != nil {
		t.end(notTried("The proof's pod cannot be created in the namespace %s: %v", r.Namespace, err), now)
	} else {
		r.busy.Insert(node.Name)
	}
	return pollInterval
}

func (r *Reconciler) basis(node *corev1.Node) nodes.Basis {
	return nodes.Basis{
		BootID: node.Status.NodeInfo.BootID, Image: r.Pods.Image,
		SeccompProfile: r.Pods.SeccompProfile, AppArmorProfile: r.Pods.AppArmorProfile,
		InstallsSeccomp: r.InstallsSeccomp, InstallsAppArmor: r.InstallsAppArmor,
	}
}

// store patches the Node if the record, or a label derived from it, has changed.
func (r *Reconciler) store(ctx context.Context, node *corev1.Node, record nodes.Record) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return fmt.Errorf("encoding the node's record: %w", err)
	}
	changed := node.DeepCopy()
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, nodes.Annotation, string(encoded))
	changed.Labels = labelsFor(record, node.Labels)
	if maps.Equal(changed.Labels, node.Labels) && maps.Equal(changed.Annotations, node.Annotations) {
		return nil
	}
	// After a conflict, the watch event of the newer version requeues the node.
	err = r.Client.Patch(ctx, changed, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}))
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("recording the node's proofs: %w", err)
	}
	return nil
}

// podsOn returns a node's proof pods by name.
func (r *Reconciler) podsOn(ctx context.Context, node string) (map[string]*corev1.Pod, error) {
	var list corev1.PodList
	if err := r.proofs.List(ctx, &list, client.MatchingFields{nodeIndex: node}); err != nil {
		return nil, fmt.Errorf("listing the proofs' pods: %w", err)
	}
	pods := map[string]*corev1.Pod{}
	for i := range list.Items {
		pods[list.Items[i].Name] = &list.Items[i]
	}
	return pods, nil
}

func (r *Reconciler) remove(ctx context.Context, pods map[string]*corev1.Pod) error {
	for _, pod := range pods {
		// Skip the grace period: a proof has no state, and a dead node's kubelet would never confirm the deletion.
		if err := r.Client.Delete(ctx, pod, client.GracePeriodSeconds(0)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing the pod %s: %w", pod.Name, err)
		}
	}
	return nil
}
