package simulated

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// startsPerNode is how many pods a real kubelet would be starting at a time, at most.
const startsPerNode = 5

// Kubelets act for the simulated nodes.
type Kubelets struct {
	API       kubernetes.Interface
	Namespace string
	Network   Network
	// Gateway is the address of the manager's Service.
	Gateway string
	// Program is what each run's pod does.
	Program func(context.Context, *Agent) error
	// Fail is called with the error of a pod that has not been deleted.
	Fail func(error)

	// stops maps each pod's UID to the function that cancels its agent.
	stops sync.Map
	// startSlots bounds the pods that are bound to a node and have not yet contacted the gateway.
	startSlots chan struct{}
}

// Start starts and deletes the pods of runs, as kubelets would, until ctx ends.
func (k *Kubelets) Start(ctx context.Context) error {
	k.startSlots = make(chan struct{}, startsPerNode*nodeCount)
	factory := informers.NewSharedInformerFactoryWithOptions(k.API, 0, informers.WithNamespace(k.Namespace),
		informers.WithTweakListOptions(func(o *metav1.ListOptions) { o.LabelSelector = v1alpha1.RunLabel }))
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { k.sync(ctx, pod.(*corev1.Pod)) },
		UpdateFunc: func(_, pod any) { k.sync(ctx, pod.(*corev1.Pod)) },
		DeleteFunc: func(gone any) {
			if pod, known := gone.(*corev1.Pod); known {
				k.stop(pod)
			}
		},
	})
	factory.Start(ctx.Done())
	return err
}

func (k *Kubelets) sync(ctx context.Context, pod *corev1.Pod) {
	switch {
	case !strings.HasPrefix(pod.Spec.NodeName, "simulated-"):
	case pod.DeletionTimestamp != nil:
		k.stop(pod)
		if *pod.DeletionGracePeriodSeconds > 0 {
			go func() {
				k.check(ctx, k.API.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))
			}()
		}
	default:
		life, stop := context.WithCancel(ctx)
		if _, started := k.stops.LoadOrStore(pod.UID, stop); started {
			stop()
			return
		}
		go func() {
			defer stop()
			k.check(life, k.run(life, pod))
		}()
	}
}

func (k *Kubelets) stop(pod *corev1.Pod) {
	if stop, started := k.stops.LoadAndDelete(pod.UID); started {
		stop.(context.CancelFunc)()
	}
}

func (k *Kubelets) check(ctx context.Context, err error) {
	if client.IgnoreNotFound(err) != nil && ctx.Err() == nil && !gatewayrpc.HasStatus(err, gatewayrpc.StatusDismissed) {
		k.Fail(err)
	}
}

func (k *Kubelets) run(ctx context.Context, pod *corev1.Pod) error {
	k.startSlots <- struct{}{}
	agent, err := k.start(ctx, pod)
	<-k.startSlots
	if err != nil {
		return fmt.Errorf("starting %s: %w", pod.Name, err)
	}
	if err := agent.run(ctx, k.Program); err != nil {
		return fmt.Errorf("in %s: %w", pod.Name, err)
	}
	return k.report(ctx, pod, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}})
}

func (k *Kubelets) start(ctx context.Context, pod *corev1.Pod) (*Agent, error) {
	token, err := k.API.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			Audiences:      []string{gatewayrpc.Audience},
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	agent := k.newAgent(pod, token.Status.Token)
	if err := agent.begin(ctx); err != nil {
		return nil, err
	}
	// A real agent, too, has made contact by the time that its kubelet reports it.
	return agent, k.report(ctx, pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
}

func (k *Kubelets) report(ctx context.Context, pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) error {
	status := corev1.PodStatus{Phase: phase}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state})
	}
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	_, err = k.API.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
