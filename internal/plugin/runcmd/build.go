package runcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	kubejson "sigs.k8s.io/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// BuildRun returns the run that the manifest, the prompt in words and the flags describe. It needs no cluster.
func (f *SpecFlags) BuildRun(cmd *cobra.Command, streams terminal.Streams, words []string) (*v1alpha1.AgentRun, error) {
	var read v1alpha1.AgentRun
	if err := f.checkStdin(words); err != nil {
		return nil, err
	}
	if err := f.readManifest(streams.In, map[string]any{v1alpha1.AgentRunKind: &read}); err != nil {
		return nil, err
	}
	run := &v1alpha1.AgentRun{ObjectMeta: f.newMeta(read.ObjectMeta, "run-"), Spec: read.Spec}
	if run.Spec.Cancel {
		return nil, errors.New("the manifest has spec.cancel, which would end the run before it starts; remove it")
	}
	if err := cli.CheckName(run.Name); err != nil {
		return nil, err
	}
	return run, f.apply(cmd, streams, words, &run.Spec)
}

// buildRequest returns the request of --template, and the texts of its parameters. It needs no cluster.
func (f *SpecFlags) buildRequest(cmd *cobra.Command, stdin io.Reader) (*v1alpha1.AgentRequest, map[string]string, error) {
	request := &v1alpha1.AgentRequest{ObjectMeta: f.newMeta(metav1.ObjectMeta{}, namePrefix(f.template.name))}
	request.Spec.TemplateRef.Name = f.template.name
	if cmd.Flags().Changed("name") {
		request.Name = f.name // An empty name is an unset variable. With a random one, each delivery would start a run.
	}
	err := cmp.Or(f.refuseFixed(cmd, f.template.name), cli.CheckName(request.Name), f.checkStdin(nil),
		f.lifetime.setTTL(cmd.Flags().Changed, &request.Spec.TTLSecondsAfterFinished))
	if err != nil {
		return nil, nil, err
	}
	texts, err := f.Parameters(stdin)
	return request, texts, err
}

// BuildBatch is BuildRun for a batch, whose manifest may be that of a batch or of a run. itemsFile is the path from which
// the caller will read the items. For a batch that names a template, the caller adds the Parameters.
func (f *SpecFlags) BuildBatch(cmd *cobra.Command, streams terminal.Streams, words []string, itemsFile string) (*v1alpha1.AgentBatch, error) {
	var read v1alpha1.AgentBatch
	var run v1alpha1.AgentRun
	if err := f.checkStdin(append([]string{itemsFile}, words...)); err != nil {
		return nil, err
	}
	if err := f.readManifest(streams.In, map[string]any{v1alpha1.AgentRunKind: &run, v1alpha1.AgentBatchKind: &read}); err != nil {
		return nil, err
	}
	if run.Kind != "" {
		meta := f.newMeta(run.ObjectMeta, "")
		read.Name, read.GenerateName, read.Namespace = run.Name, run.GenerateName, run.Namespace
		read.Spec.Template = v1alpha1.RunTemplate{Metadata: v1alpha1.TemplateMetadata{Labels: meta.Labels, Annotations: meta.Annotations}, Spec: run.Spec}
	}
	if name := f.template.name; name != "" {
		read.GenerateName, read.Spec.TemplateRef = namePrefix(name), &v1alpha1.TemplateReference{Name: name}
	}
	b := &v1alpha1.AgentBatch{ObjectMeta: f.newMeta(read.ObjectMeta, "batch-"), Spec: read.Spec}
	if b.Spec.Cancel {
		return nil, errors.New("the manifest has spec.cancel, which would end the batch before it starts; remove it")
	}
	if err := cli.CheckName(b.Name); err != nil {
		return nil, err
	}
	if ref := b.Spec.TemplateRef; ref != nil {
		return b, cmp.Or(refusePrompt(ref.Name, words), f.refuseFixed(cmd, ref.Name))
	}
	return b, f.apply(cmd, streams, words, &b.Spec.Template.Spec)
}

func (f *SpecFlags) checkStdin(others []string) error {
	readers := slices.DeleteFunc(slices.Concat([]string{f.manifest, f.deps}, f.template.inputs(), others), func(path string) bool { return path != manifest.Stdin })
	if len(readers) > 1 {
		return errors.New(`standard input cannot hold both of the inputs that are given as "-"; name a file for one`)
	}
	return nil
}

// readManifest decodes the file of -f, if any, into the object that byKind has for its kind.
func (f *SpecFlags) readManifest(stdin io.Reader, byKind map[string]any) error {
	if f.manifest == "" {
		return nil
	}
	want := strings.Join(slices.Sorted(maps.Keys(byKind)), " or ")
	raw, err := manifest.ReadObject(f.manifest, stdin)
	if err != nil {
		return fmt.Errorf("-f takes one %s, so apply any other objects with kubectl: %w", want, err)
	}
	var header metav1.TypeMeta
	err = kubejson.UnmarshalCaseSensitivePreserveInts(raw, &header)
	if err != nil || byKind[header.Kind] == nil || header.APIVersion != v1alpha1.GroupVersion.String() {
		return fmt.Errorf("-f %s has the kind %.64q and the apiVersion %.64q; give an %s of %s", f.manifest, header.Kind, header.APIVersion, want, v1alpha1.GroupVersion)
	}
	unknown, err := kubejson.UnmarshalStrict(raw, byKind[header.Kind])
	if err = errors.Join(append(unknown, err)...); err != nil {
		return fmt.Errorf("-f %s: %w; kubectl explain %s lists the fields", f.manifest, err, strings.ToLower(header.Kind))
	}
	return nil
}

// newMeta returns the metadata of a new object, without what a cluster has added to a manifest that was exported from it.
func (f *SpecFlags) newMeta(read metav1.ObjectMeta, prefix string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Name: cmp.Or(f.name, read.Name, cmp.Or(read.GenerateName, prefix)+rand.String(5)), Namespace: read.Namespace,
		Labels: maps.Clone(read.Labels), Annotations: maps.Clone(read.Annotations),
	}
	added := func(key, _ string) bool {
		return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") || key == corev1.LastAppliedConfigAnnotation
	}
	maps.DeleteFunc(meta.Labels, added)
	maps.DeleteFunc(meta.Annotations, added)
	return meta
}
