//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	kubeconfig = ".cluster/kubeconfig"
	// nodeAddress is the address of the node's bridge.
	nodeAddress = "10.244.0.1"
	poll        = 700 * time.Millisecond
)

// connect uses only the local cluster's kubeconfig, never the user's.
func connect() (client.Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err = errors.Join(err, v1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return nil, err
	}
	config.QPS, config.Timeout, config.WarningHandlerWithContext = -1, 30*time.Second, rest.NoWarnings{}
	return client.New(config, client.Options{})
}

// listenOnNode opens a port in the node's network, which pods reach whatever else is down.
func listenOnNode(ctx context.Context, network string) (listener net.Listener, err error) {
	namespace, err := os.Open(network)
	if err != nil {
		return nil, err
	}
	defer func() { _ = namespace.Close() }()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so that no other goroutine gets the thread
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return
		}
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", nodeAddress+":0")
	}()
	<-done
	return listener, err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// retry repeats an attempt until it succeeds or ctx ends, as the API server and the webhooks come and go.
func retry(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); err == nil || ctx.Err() != nil {
			return err
		}
		sleep(ctx, poll)
	}
}

// runFaultScript runs hack/cluster/fault.sh. It takes no context, as a fault often ends the request that waits for it.
func runFaultScript(args ...string) error {
	if out, err := exec.Command("hack/cluster/fault.sh", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("fault.sh %s: %w: %s", args[0], err, out)
	}
	return nil
}

// remove deletes a pod. It fails if the pod was gone before the first attempt.
func (h *harness) remove(ctx context.Context, namespace, name string, options ...client.DeleteOption) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	var missing error
	err := retry(ctx, func() error {
		missing = h.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return client.IgnoreNotFound(missing)
	})
	if err != nil || missing != nil {
		return missing
	}
	// The deletion may kill the agent, and so cancel ctx, before the API server has answered.
	return retry(h.ctx, func() error { return client.IgnoreNotFound(h.Delete(h.ctx, pod, options...)) })
}

// refreshEndpoints keeps the managers' Service current. While its cache recovers from an outage of the API server,
// Kubernetes' EndpointSlice controller backs off for minutes, unless the Service changes.
func (h *harness) refreshEndpoints(ctx context.Context) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: release}}
	for ; ctx.Err() == nil; sleep(ctx, 3*time.Second) {
		h.touch(service)
	}
}

// resyncManagers wakes the managers' ReplicaSet while it lacks pods. Its controller creates no pod until it has seen the
// last one that it created, and it never sees one that was deleted while its watch was down. It stops expecting that
// pod after 5 minutes, but notices only when the ReplicaSet or one of its pods changes.
func (h *harness) resyncManagers(ctx context.Context) {
	for ; ctx.Err() == nil; sleep(ctx, 10*time.Second) {
		var sets appsv1.ReplicaSetList
		pods, err := h.replicas(ctx)
		if err != nil || h.List(ctx, &sets, client.InNamespace(systemNamespace)) != nil {
			continue
		}
		for _, set := range sets.Items {
			if lacksPods(&set, pods) {
				h.touch(&set)
			}
		}
	}
}

func lacksPods(set *appsv1.ReplicaSet, pods []corev1.Pod) bool {
	var owned int32
	for _, pod := range pods {
		if metav1.IsControlledBy(&pod, set) {
			owned++
		}
	}
	return owned < *set.Spec.Replicas
}

// touch has an object's controllers look at it again, and leaves it as it was.
func (h *harness) touch(object client.Object) {
	for _, value := range []string{`"now"`, "null"} {
		_ = h.Patch(h.ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"chaos":`+value+`}}}`)))
	}
}

// objectsOf returns the kind and name of each object in a list that belongs to a run.
func (h *harness) objectsOf(ctx context.Context, apiVersion, kind string, options ...client.ListOption) (names []string, err error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind + "List"}}
	err = h.List(ctx, list, append(options, client.InNamespace(h.namespace), client.HasLabels{v1alpha1.RunLabel})...)
	for _, item := range list.Items {
		names = append(names, kind+"/"+item.Name)
	}
	return names, err
}
