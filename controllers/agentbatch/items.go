package agentbatch

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/adopt"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// reasonTitleSkipped is the reason of the Event for an items file that has text above its header.
const reasonTitleSkipped = "TitleSkipped"

var templatePath = field.NewPath("spec", "template")

// start validates the items and sets status.total. It returns a stuck state if the batch cannot start.
func (rc *reconciliation) start(ctx context.Context) (blocked runstatus.State, err error) {
	// The webhook may have been off, or an earlier release may have admitted the batch.
	template, errs := batch.Compile(rc.batch.Spec.Template, templatePath)
	errs = append(errs, batch.CheckHosts(&rc.batch.Spec.Template, templatePath)...)
	if len(errs) > 0 {
		return stuck(v1alpha1.ReasonItemsInvalid, "The batch cannot start: %v", errs.ToAggregate()), nil
	}
	return rc.startItems(ctx, template)
}

// startItems is the part of start that follows the check of the template.
func (rc *reconciliation) startItems(ctx context.Context, template *batch.Template) (blocked runstatus.State, err error) {
	if rc.batch.Spec.ItemsFrom != nil {
		blocked, err = rc.copyItems(ctx, template)
		if blocked.Stuck || err != nil {
			return blocked, err
		}
	}
	if err := rc.load(ctx); err != nil {
		return stuck(v1alpha1.ReasonItemsInvalid, "The batch cannot start: %v", err), nil
	}
	rc.batch.Status.Total, rc.batch.Status.StartTime = int32(len(rc.items)), new(metav1.Now())
	return blocked, nil
}

// copyItems copies the items to an immutable ConfigMap, so that editing the user's ConfigMap cannot change which item
// an index refers to.
func (rc *reconciliation) copyItems(ctx context.Context, template *batch.Template) (blocked runstatus.State, err error) {
	b := rc.batch
	ref := b.Spec.ItemsFrom.ConfigMapKeyRef
	data, found, err := rc.readKey(ctx, b.Namespace, ref)
	if err != nil {
		return blocked, err
	}
	if !found {
		return stuck(v1alpha1.ReasonConfigMapNotFound, "There is no ConfigMap %s with the key %s. Create it, and the batch starts.", ref.Name, ref.Key), nil
	}
	if want := b.Spec.ItemsFrom.Digest; want != "" && batch.Digest(data) != want {
		return stuck(v1alpha1.ReasonItemsInvalid, "The key %s of the ConfigMap %s does not have spec.itemsFrom.digest. Restore the file, or create a new batch.", ref.Key, ref.Name), nil
	}
	file, refusal := template.Read(data, *b.Spec.ItemsFrom)
	if refusal == nil {
		if refusal, err = rc.CheckItems(ctx, b, file); err != nil {
			return blocked, err
		}
	}
	if refusal != nil {
		return stuck(v1alpha1.ReasonItemsInvalid, "Mend the key %s of the ConfigMap %s, and the batch starts: %v", ref.Key, ref.Name, refusal), nil
	}

	packed, err := batch.Pack(file.Items)
	if err != nil {
		return blocked, err
	}
	name := fmt.Sprintf("%s-%.5s-items", b.Name, b.UID)
	copied := &corev1.ConfigMap{
		ObjectMeta: owned.FromTemplate(b, v1alpha1.AgentBatchKind, name, v1alpha1.TemplateMetadata{}, map[string]string{v1alpha1.BatchLabel: b.Name}),
		Immutable:  new(true), BinaryData: packed,
	}
	if err := adopt.CreateOrAdopt(ctx, rc.Client, rc.APIReader, b, copied); err != nil {
		return stuck(v1alpha1.ReasonRunRefused, "The batch's copy of its items cannot be created: %v", err), nil
	}
	if file.HeaderBelowTitle > 0 {
		rc.Events.Eventf(b, nil, corev1.EventTypeNormal, reasonTitleSkipped, "Read", "The header of %s is on line %d. The lines above it are not items.", ref.Key, file.HeaderBelowTitle)
	}
	b.Status.ItemsConfigMap = name
	return blocked, nil
}

// load compiles the template and reads the items into the batchState, once for each batch.
func (rc *reconciliation) load(ctx context.Context) (err error) {
	if rc.template != nil {
		return nil
	}
	template, errs := compile(rc.batch)
	if len(errs) > 0 {
		return errs.ToAggregate()
	}
	if rc.items, err = rc.readItems(ctx, rc.batch); err != nil {
		return err
	}
	if err := template.Check(rc.items); err != nil { // the webhook may have been off
		return err
	}
	rc.template = template
	return nil
}

func (r *Reconciler) readItems(ctx context.Context, b *v1alpha1.AgentBatch) ([]v1alpha1.BatchItem, error) {
	source := b.Spec.ItemsFrom
	if source == nil {
		return b.Spec.Items, nil
	}
	copied, name := &corev1.ConfigMap{}, b.Status.ItemsConfigMap
	if err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: b.Namespace, Name: name}, copied); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the ConfigMap %s with the batch's items was deleted; cancel the batch", name)
	} else if err != nil {
		return nil, fmt.Errorf("reading the ConfigMap %s: %w", name, err)
	}
	return batch.Unpack(copied.BinaryData, *source)
}

func (r *Reconciler) readKey(ctx context.Context, namespace string, ref v1alpha1.ConfigMapKeyReference) (data []byte, found bool, err error) {
	configMap := &corev1.ConfigMap{}
	if err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, configMap); err != nil && !apierrors.IsNotFound(err) {
		return nil, false, fmt.Errorf("reading the ConfigMap %s: %w", ref.Name, err)
	}
	if content, isText := configMap.Data[ref.Key]; isText {
		return []byte(content), true, nil
	}
	data, found = configMap.BinaryData[ref.Key]
	return data, found, nil
}
