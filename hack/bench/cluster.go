package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/archive"
	"gatehouse.dev/gatehouse/internal/journal"
)

// namespace is made by hack/bench.sh, with the scripted model in it.
const namespace = "gatehouse-bench"

type cluster struct{ client.WithWatch }

// connect reaches the local cluster, and never any other.
func connect() (cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", ".cluster/kubeconfig")
	if err != nil {
		return cluster{}, err
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return cluster{}, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	return cluster{c}, err
}

// next returns the next object of a watch that satisfies wanted.
func next[T client.Object](w watch.Interface, wanted func(T) bool) (T, error) {
	for event := range w.ResultChan() {
		if object, ok := event.Object.(T); ok && wanted(object) {
			return object, nil
		}
	}
	var none T
	return none, errors.New("the watch has ended")
}

// journalOf reads the journal of a finished run.
func (c cluster) journalOf(ctx context.Context, run *v1alpha1.AgentRun) ([]journal.Entry, error) {
	if run.Status.Outputs == nil {
		return nil, errors.New("the run stored no journal")
	}
	var packed bytes.Buffer
	for _, name := range run.Status.Outputs.ConfigMaps {
		var part corev1.ConfigMap
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &part); err != nil {
			return nil, err
		}
		packed.Write(part.BinaryData[v1alpha1.OutputPartKey])
	}
	return archive.Read(&packed, func(*tar.Header, io.Reader) error { return nil })
}
