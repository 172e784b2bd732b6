package integrations_test

import (
	"context"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/clusterreader"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	fluxController = "kustomize-controller"
	fluxGroup      = "kustomize.toolkit.fluxcd.io"
)

// kustomization calls Flux's library with the options that kustomize-controller v1.10 has for a Kustomization with
// "wait: true" and "prune: true".
type kustomization struct {
	manager *ssa.ResourceManager
	objects []*unstructured.Unstructured
}

// newKustomization puts the objects that name no namespace in the spec's.
func newKustomization(cluster *rest.Config, manifests ...string) kustomization {
	GinkgoHelper()
	cluster.QPS = -1 // as in Flux's controllers
	c, err := client.New(cluster, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	poller := polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{
		ClusterReaderFactory: engine.ClusterReaderFactoryFunc(clusterreader.NewDirectClusterReader),
	})
	k := kustomization{manager: ssa.NewResourceManager(c, poller, ssa.Owner{Field: fluxController, Group: fluxGroup})}

	k.objects, err = ssautil.ReadObjects(strings.NewReader(strings.Join(manifests, "\n---\n")))
	Expect(err).NotTo(HaveOccurred())
	for _, object := range k.objects {
		namespaced, err := c.IsObjectNamespaced(object)
		Expect(err).NotTo(HaveOccurred())
		if namespaced && object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
	}
	Expect(normalize.UnstructuredList(k.objects)).To(Succeed())
	k.manager.SetOwnerLabels(k.objects, "agents", "flux-system")
	return k
}

func (k kustomization) apply(ctx context.Context) (*ssa.ChangeSet, error) {
	options := ssa.DefaultApplyOptions()
	options.IfNotPresentSelector = map[string]string{fluxGroup + "/ssa": "IfNotPresent"}
	options.Cleanup = ssa.ApplyCleanupOptions{
		Annotations: []string{corev1.LastAppliedConfigAnnotation},
		// Flux takes over the fields of these managers, and so removes those that Git does not have.
		FieldManagers: []ssa.FieldManager{
			{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply},
			{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
			{Name: "before-first-apply", OperationType: metav1.ManagedFieldsOperationUpdate},
			{Name: fluxController, OperationType: metav1.ManagedFieldsOperationUpdate},
		},
		Exclusions: map[string]string{fluxGroup + "/ssa": "Merge"},
	}
	return k.manager.ApplyAllStaged(ctx, k.objects, options)
}

// reconcile applies the objects, and waits for those that were not skipped. It polls more often than Flux, so that it
// also fails on a stall that Flux would only sometimes see.
func (k kustomization) reconcile(ctx context.Context, timeout time.Duration) error {
	changes, err := k.apply(ctx)
	if err != nil {
		return err
	}
	checked := ssa.NewChangeSet()
	for _, change := range changes.Entries {
		if change.Action != ssa.SkippedAction {
			checked.Add(change)
		}
	}
	return k.manager.WaitForSetWithContext(ctx, checked.ToObjMetadataSet(), ssa.WaitOptions{Interval: 250 * time.Millisecond, Timeout: timeout, FailFast: true})
}

// prune does what follows the deletion of the Kustomization.
func (k kustomization) prune(ctx context.Context) (*ssa.ChangeSet, error) {
	return k.manager.DeleteAll(ctx, k.objects, ssa.DeleteOptions{
		PropagationPolicy: metav1.DeletePropagationBackground,
		Inclusions:        k.manager.GetOwnerLabels("agents", "flux-system"),
		Exclusions:        map[string]string{fluxGroup + "/prune": "disabled"},
	})
}
