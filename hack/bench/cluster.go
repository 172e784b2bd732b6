package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const (
	// namespace is made by hack/bench.sh, with the scripted model and the policy in it.
	namespace        = "gatehouse-bench"
	managerNamespace = "gatehouse-system"
)

type cluster struct {
	client.WithWatch
	config *rest.Config
	typed  kubernetes.Interface
	plugin *gatehouse.Client
}

// connect uses only the local cluster's kubeconfig, never the user's.
func connect() (cluster, error) {
	flags := genericclioptions.NewConfigFlags(false)
	flags.KubeConfig = new(".cluster/kubeconfig")
	config, err := flags.ToRESTConfig()
	if err != nil {
		return cluster{}, err
	}
	plugin, err := gatehouse.New(config, namespace)
	if err != nil {
		return cluster{}, err
	}
	config.QPS = -1
	return cluster{plugin: plugin}.withConfig(config)
}

// withConfig returns a copy of the cluster whose clients use the configuration.
func (c cluster) withConfig(config *rest.Config) (_ cluster, err error) {
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
		return c, err
	}
	c.config = config
	if c.typed, err = kubernetes.NewForConfig(config); err != nil {
		return c, err
	}
	c.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: kinds})
	return c, err
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// scriptedSpec returns the spec of a run whose model follows one of the scripts in hack/bench/scripts.
func scriptedSpec(script string) v1alpha1.AgentRunSpec {
	return v1alpha1.AgentRunSpec{
		Prompt: "Go.", Model: v1alpha1.Model{Name: "custom:" + script, BaseURL: "http://scripted-model:8080/v1"},
		PolicyRef: &v1alpha1.PolicyReference{Name: "bench"},
	}
}

// watch follows what the options select in the namespace, beginning with what is there.
func (c cluster) watch(ctx context.Context, kind client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	fromCache := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	return c.Watch(ctx, kind, append([]client.ListOption{fromCache}, options...)...)
}

// createAndWait creates an object, and returns it once it is done, with the time at which it was sent.
func createAndWait[T client.Object](ctx context.Context, c cluster, kind client.ObjectList, object T, done func(T) bool) (T, time.Time, error) {
	changes, err := c.watch(ctx, kind, client.MatchingFields{"metadata.name": object.GetName()})
	if err != nil {
		return object, time.Time{}, err
	}
	defer changes.Stop()
	sent := time.Now()
	if err := c.Create(ctx, object); err != nil {
		return object, sent, err
	}
	object, err = nextMatch(changes, done)
	return object, sent, err
}

// nextMatch returns the next object of a watch that satisfies wanted.
func nextMatch[T client.Object](w watch.Interface, wanted func(T) bool) (T, error) {
	for event := range w.ResultChan() {
		if object, ok := event.Object.(T); ok && wanted(object) {
			return object, nil
		}
	}
	var none T
	return none, errors.New("the watch has ended")
}

// deleteAndWait deletes objects, and waits until the namespace has no pod left but the model's.
func (c cluster) deleteAndWait(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
			return fmt.Errorf("deleting %s: %w", object.GetName(), err)
		}
	}
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.List(ctx, &pods, client.InNamespace(namespace), client.Limit(2))
		return len(pods.Items) == 1, err
	})
}

// journalOf reads the journal of a finished run.
func (c cluster) journalOf(ctx context.Context, run *v1alpha1.AgentRun) ([]journal.Entry, error) {
	packed, err := c.plugin.Archive(ctx, run)
	if err != nil {
		return nil, err
	}
	defer func() { _ = packed.Close() }()
	return archive.Read(packed, nil)
}
