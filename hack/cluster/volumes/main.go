//go:build linux

// Volumes provisions the local cluster's default storage class. It runs on the first node, and gives each
// claim a tmpfs of the size that it asks for. Every node sees that tmpfs, so a volume can follow its pod.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func main() {
	dir := flag.String("dir", "", "the directory in which volumes are mounted")
	flag.Parse()
	if err := run(*dir); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(dir string) error {
	if dir == "" {
		return errors.New("-dir is missing; hack/cluster/up.sh starts this program on the node")
	}
	ctrl.SetLogger(klog.Background())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	p := provisioner{client: mgr.GetClient(), events: mgr.GetEventRecorder("volumes"), dir: dir}
	err = errors.Join(
		ctrl.NewControllerManagedBy(mgr).For(&corev1.PersistentVolumeClaim{}).Complete(reconcile.AsReconciler(p.client, claims{p})),
		ctrl.NewControllerManagedBy(mgr).For(&corev1.PersistentVolume{}).Complete(reconcile.AsReconciler(p.client, volumes{p})),
	)
	if err != nil {
		return fmt.Errorf("creating the controllers: %w", err)
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
