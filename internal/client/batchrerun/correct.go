package batchrerun

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxNamedItems = 10

// correct gives the chosen items the values that their file has now. It updates from if the user names another file.
func (o Options) correct(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch, from *Origin,
	items []v1alpha1.BatchItem, chosen []batchresult.Result,
) ([]batchresult.Result, error) {
	data, where, err := o.currentFile(ctx, kube, from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", where, err, o.AdviseOriginal)
	}
	if where == "" {
		return chosen, nil
	}
	template, err := compile(ctx, kube, b)
	if err != nil {
		return nil, err
	}
	file, err := template.Read(data, from.Source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", where, err, o.AdviseOriginal)
	}
	correction, err := batchresult.Correct(items, file.Items, chosen)
	if err != nil {
		return nil, fmt.Errorf("%s has changed: %w; create another batch for the new items, or %s", where, err, o.AdviseOriginal)
	}
	label := func(r batchresult.Result) string { return text.Line(cmp.Or(r.Name, fmt.Sprint(r.Index)), 64) }
	if len(correction.Changed) > 0 {
		o.notef("These items take their corrected values from %s: %s; %s", where, text.List(correction.Changed, maxNamedItems, label), o.AdviseOriginal)
	}
	if len(correction.Removed) > 0 {
		o.notef("warning: these items are no longer in %s, and are left out: %s", where, text.List(correction.Removed, maxNamedItems, label))
	}
	return correction.Chosen, nil
}

// currentFile returns the file from which the items take their values, and its name. The name is empty if they keep theirs.
func (o Options) currentFile(ctx context.Context, kube *client.Client, from *Origin) (data []byte, where string, err error) {
	if o.Original {
		return nil, "", nil
	}
	data, where, err = o.LocalFile(from)
	ref := from.Source.ConfigMapKeyRef
	if where != "" || ref.Name == "" {
		return data, where, err
	}
	data, found, err := kube.ItemsFile(ctx, ref)
	if found || err != nil {
		return data, "the ConfigMap " + ref.Name, err
	}
	return nil, "", nil
}

// CompileOwn compiles the template that a batch holds itself.
func CompileOwn(b *v1alpha1.AgentBatch) (*batch.Template, error) {
	template, errs := batch.Compile(b.Spec.Template, field.NewPath("spec", "template"))
	return template, errs.ToAggregate()
}

// compile returns the template with which a new batch like b would start.
func compile(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) (*batch.Template, error) {
	if b.Spec.TemplateRef == nil {
		return CompileOwn(b)
	}
	named, err := kube.Template(ctx, b.Spec.TemplateRef.Name)
	if err != nil {
		return nil, err
	}
	return named.ForBatch(b.Spec.Parameters)
}
