//go:build linux

package main

import (
	"context"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// provisionerName is also in config/storageclass.yaml.
	provisionerName = "gatehouse.local/tmpfs"
	// These annotations name the provisioner that must serve a claim, and the provisioner that must delete a volume.
	requestedProvisioner = "volume.kubernetes.io/storage-provisioner"
	provisionedBy        = "pv.kubernetes.io/provisioned-by"
)

type provisioner struct {
	client client.Client
	events events.EventRecorder
	dir    string
}

// claims makes a volume for each claim that waits for one.
type claims struct{ provisioner }

func (c claims) Reconcile(ctx context.Context, claim *corev1.PersistentVolumeClaim) (ctrl.Result, error) {
	if claim.Annotations[requestedProvisioner] != provisionerName || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	if why := unsupportedReason(claim.Spec); why != "" {
		c.events.Eventf(claim, nil, corev1.EventTypeWarning, "ProvisioningFailed", "Provision", "%s", why)
		return ctrl.Result{}, nil
	}
	volume := c.volumeFor(claim)
	if err := mount(volume.Spec.Local.Path, volume.Spec.Capacity.Storage().Value()); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, client.IgnoreAlreadyExists(c.client.Create(ctx, volume))
}

// unsupportedReason says why a claim cannot be served. It returns "" for a claim that can be.
func unsupportedReason(claim corev1.PersistentVolumeClaimSpec) string {
	switch {
	case slices.Contains(claim.AccessModes, corev1.ReadWriteMany), slices.Contains(claim.AccessModes, corev1.ReadOnlyMany):
		return "Like a disk, a volume is for one node at a time; ask for ReadWriteOnce or ReadWriteOncePod."
	case claim.VolumeMode != nil && *claim.VolumeMode == corev1.PersistentVolumeBlock:
		return "There are no block devices; set volumeMode to Filesystem."
	case claim.StorageClassName == nil:
		return "The annotation for a storage class is not read; set storageClassName."
	case claim.Selector != nil, claim.DataSourceRef != nil:
		return "A volume starts empty and has no labels; remove the selector and the data source."
	}
	return ""
}

func (p provisioner) volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: provisionerName}},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              *claim.Spec.StorageClassName,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			// Unlike a hostPath, a local volume is given to the pod's fsGroup.
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: filepath.Join(p.dir, name)}},
			// A local volume must have an affinity. This one admits every node.
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"linux"}}},
			}}}},
		},
	}
}

// volumes removes each volume whose claim is gone.
type volumes struct{ provisioner }

func (v volumes) Reconcile(ctx context.Context, volume *corev1.PersistentVolume) (ctrl.Result, error) {
	if volume.Annotations[provisionedBy] != provisionerName || volume.Status.Phase != corev1.VolumeReleased ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return ctrl.Result{}, nil
	}
	if err := unmount(filepath.Join(v.dir, volume.Name)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, client.IgnoreNotFound(v.client.Delete(ctx, volume))
}
