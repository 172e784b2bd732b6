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
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// reasonTitleSkipped is that of the Event which says that a file has text above its header.
const reasonTitleSkipped = "TitleSkipped"

var templatePath = field.NewPath("spec", "template")

// start counts the items, once all of them are known to be runnable. Until then it returns a stuck state.
func (p *pass) start(ctx context.Context) (trouble runstatus.State, err error) {
	// Admission may have been off, or that of an earlier release.
	template, faults := batch.Compile(p.batch.Spec.Template, templatePath)
	faults = append(faults, batch.CheckHosts(&p.batch.Spec.Template, templatePath)...)
	if len(faults) > 0 {
		return stuck(v1alpha1.ReasonItemsInvalid, "The batch cannot start: %v", faults.ToAggregate()), nil
	}
	if p.batch.Spec.ItemsFrom != nil {
		if trouble, err = p.copyItems(ctx, template); trouble.Stuck || err != nil {
			return trouble, err
		}
	}
	if err := p.load(ctx); err != nil {
		return stuck(v1alpha1.ReasonItemsInvalid, "The batch cannot start: %v", err), nil
	}
	p.batch.Status.Total, p.batch.Status.StartTime = int32(len(p.items)), new(metav1.Now())
	return trouble, nil
}

// copyItems gives the batch a copy of its items, so that an edit cannot change what an index stands for.
func (p *pass) copyItems(ctx context.Context, template *batch.Template) (trouble runstatus.State, err error) {
	b := p.batch
	ref := b.Spec.ItemsFrom.ConfigMapKeyRef
	data, found, err := p.readKey(ctx, b.Namespace, ref)
	if err != nil {
		return trouble, err
	} else if !found {
		return stuck(v1alpha1.ReasonConfigMapNotFound, "There is no ConfigMap %s with the key %s. Create it, and the batch starts.", ref.Name, ref.Key), nil
	}
	file, refusal := template.Read(data, *b.Spec.ItemsFrom)
	if refusal == nil {
		if refusal, err = p.CheckItems(ctx, b, file); err != nil {
			return trouble, err
		}
	}
	if refusal != nil {
		return stuck(v1alpha1.ReasonItemsInvalid, "Mend the key %s of the ConfigMap %s, and the batch starts: %v", ref.Key, ref.Name, refusal), nil
	}

	packed, err := batch.Pack(file.Items)
	if err != nil {
		return trouble, err
	}
	name := fmt.Sprintf("%s-%.5s-items", b.Name, b.UID)
	kept := &corev1.ConfigMap{
		ObjectMeta: owned.FromTemplate(b, v1alpha1.AgentBatchKind, name, v1alpha1.TemplateMetadata{}, map[string]string{v1alpha1.BatchLabel: b.Name}),
		Immutable:  new(true), BinaryData: packed,
	}
	if err := owned.CreateOrAdopt(ctx, p.Client, p.Live, b, kept); err != nil {
		return stuck(v1alpha1.ReasonRunRefused, "The batch's copy of its items cannot be created: %v", err), nil
	}
	if file.HeaderBelowTitle > 0 {
		p.Events.Eventf(b, nil, corev1.EventTypeNormal, reasonTitleSkipped, "Read", "The header of %s is on line %d. The lines above it are not items.", ref.Key, file.HeaderBelowTitle)
	}
	b.Status.ItemsConfigMap = name
	return trouble, nil
}

// load puts the template and the items into the batch's memory, unless they are there.
func (p *pass) load(ctx context.Context) (err error) {
	if p.template != nil {
		return nil
	}
	template, faults := batch.Compile(p.batch.Spec.Template, templatePath)
	if len(faults) > 0 {
		return faults.ToAggregate()
	}
	if p.items, err = p.readItems(ctx, p.batch); err == nil {
		err = template.Check(p.items) // admission may have been off
	}
	if err == nil {
		p.template = template
	}
	return err
}

func (r *Reconciler) readItems(ctx context.Context, b *v1alpha1.AgentBatch) ([]v1alpha1.BatchItem, error) {
	source := b.Spec.ItemsFrom
	if source == nil {
		return b.Spec.Items, nil
	}
	kept, name := &corev1.ConfigMap{}, b.Status.ItemsConfigMap
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: b.Namespace, Name: name}, kept); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the ConfigMap %s with the batch's items was deleted; cancel the batch", name)
	} else if err != nil {
		return nil, fmt.Errorf("reading the ConfigMap %s: %w", name, err)
	}
	return batch.Unpack(kept.BinaryData, *source)
}

func (r *Reconciler) readKey(ctx context.Context, namespace string, ref v1alpha1.ConfigMapKeyReference) (data []byte, found bool, err error) {
	configMap := &corev1.ConfigMap{}
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, configMap); err != nil && !apierrors.IsNotFound(err) {
		return nil, false, fmt.Errorf("reading the ConfigMap %s: %w", ref.Name, err)
	}
	if content, isText := configMap.Data[ref.Key]; isText {
		return []byte(content), true, nil
	}
	data, found = configMap.BinaryData[ref.Key]
	return data, found, nil
}
