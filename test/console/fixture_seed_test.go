package console_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/text"
)

// hostile is text that would run, load or mislead if a page did not keep it as text. Check a page with expectHarmless.
const hostile = `"'></textarea></pre><script>alert(1)</script><img src="http://hostile.invalid/a.png" onerror="alert(2)">` +
	" ![image](http://hostile.invalid/b.png) [link](javascript:alert(3)) \u202eexe.txt\u2066 \x1b[31mred\x1b[0m"

// expectHarmless checks that a page shows the start of hostile, and holds none of it as markup or as control characters.
func expectHarmless(page *response) {
	GinkgoHelper()
	Expect(page.Text).To(ContainSubstring("<script>alert(1)</script>"))
	Expect(page.HTML).NotTo(MatchRegexp(`<script>alert|<img src="http|[\x{202e}\x{2066}\x1b]`))
	Expect(page.Links()).NotTo(ContainElement(MatchRegexp(`^(javascript:|http://hostile)`)))
}

const (
	// seedCreator is the creator of what is seeded, unless a change sets the annotation.
	seedCreator = "carol"
	// modelYAML is the model of a valid run, for a spec in YAML.
	modelYAML = `model: {name: "custom:test", baseURL: "http://127.0.0.1:1/v1"}`
)

// named returns the metadata of an object in the spec's namespace.
func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// fetch returns an object as it is now.
func fetch[T any, P interface {
	*T
	client.Object
}](object P) P {
	GinkgoHelper()
	fresh := P(new(T))
	Expect(admin.Get(ctx, client.ObjectKeyFromObject(object), fresh)).To(Succeed())
	return fresh
}

// setStatus reads an object again, calls change, and writes the object's status as its controller would.
func setStatus(object client.Object, change func()) {
	GinkgoHelper()
	Expect(admin.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	change()
	Expect(admin.Status().Update(ctx, object)).To(Succeed())
}

// newRun returns the smallest valid run, and does not create it.
func newRun(name string) *v1alpha1.AgentRun {
	run := &v1alpha1.AgentRun{ObjectMeta: named(name)}
	run.Annotations = map[string]string{v1alpha1.CreatorAnnotation: seedCreator}
	Expect(yaml.Unmarshal([]byte("prompt: Fix the failing test.\n"+modelYAML), &run.Spec)).To(Succeed())
	return run
}

// seedRun creates a run in a phase, with the times and conditions that the phase implies. The changes may set its
// metadata (also the namespace), its spec and its status.
func seedRun(name string, phase v1alpha1.RunPhase, changes ...func(*v1alpha1.AgentRun)) *v1alpha1.AgentRun {
	GinkgoHelper()
	run := newRun(name)
	run.Status = v1alpha1.AgentRunStatus{ObservedGeneration: 1, Phase: phase}
	run.Status.StartTime, run.Status.CompletionTime, run.Status.Conditions = progressOf(phase)
	for _, change := range changes {
		change(run)
	}
	status := *run.Status.DeepCopy()
	Expect(manager.Create(ctx, run)).To(Succeed())
	run.Status = status
	Expect(admin.Status().Update(ctx, run)).To(Succeed())
	return run
}

func progressOf(phase v1alpha1.RunPhase) (start, completion *metav1.Time, conditions []metav1.Condition) {
	now := metav1.Now()
	if phase != v1alpha1.RunPending {
		start = new(metav1.NewTime(now.Add(-3 * time.Minute)))
	}
	if !phase.Final() {
		return start, nil, nil
	}
	succeeded := metav1.ConditionFalse
	if phase == v1alpha1.RunSucceeded {
		succeeded = metav1.ConditionTrue
	}
	return start, &now, []metav1.Condition{
		{Type: v1alpha1.ConditionFinished, Status: metav1.ConditionTrue, Reason: string(phase), LastTransitionTime: now},
		{Type: v1alpha1.ConditionSucceeded, Status: succeeded, Reason: string(phase), LastTransitionTime: now},
	}
}

// archived is the content of a run's archive. Files are by their path in the workspace.
type archived struct {
	Journal []journal.Entry
	Files   map[string]string
	Patch   string
}

// seedFinishedRun creates a run that has succeeded and has an archive.
func seedFinishedRun(name string, content archived, changes ...func(*v1alpha1.AgentRun)) *v1alpha1.AgentRun {
	GinkgoHelper()
	run := seedRun(name, v1alpha1.RunSucceeded, changes...)
	seedArchive(run, content)
	return run
}

// seedArchive stores an archive in ConfigMaps, and sets the run's status.outputs.
func seedArchive(run *v1alpha1.AgentRun, content archived) {
	GinkgoHelper()
	var packed bytes.Buffer
	entries := stamped(content.Journal)
	Expect(archive.Write(&packed, func(files *tar.Writer) error {
		add := func(name, data string) {
			Expect(files.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))})).To(Succeed())
			Expect(files.Write([]byte(data))).To(Equal(len(data)))
		}
		if content.Patch != "" {
			add(archive.PatchName, content.Patch)
		}
		for _, path := range slices.Sorted(maps.Keys(content.Files)) {
			add(archive.WorkspacePrefix+path, content.Files[path])
		}
		return nil
	}, func() iter.Seq2[journal.Entry, error] {
		return func(yield func(journal.Entry, error) bool) {
			for _, e := range entries {
				if !yield(e, nil) {
					return
				}
			}
		}
	})).To(Succeed())
	stored, err := archivestore.ConfigMaps{Client: manager, APIReader: manager}.Put(ctx, run, "outputs", packed.Bytes())
	Expect(err).NotTo(HaveOccurred())
	setStatus(run, func() { run.Status.Outputs = stored })
}

// stamped gives entries the journal's version, and a time where they have none.
func stamped(entries []journal.Entry) []journal.Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Version, entries[i].Time = journal.Version, cmp.Or(entries[i].Time, time.Now().UTC())
	}
	return entries
}

var approvalCount int

func newApproval(run *v1alpha1.AgentRun, toolName, arguments string) *v1alpha1.Approval {
	GinkgoHelper()
	args, err := tool.ParseArgs([]byte(arguments))
	Expect(err).NotTo(HaveOccurred())
	command, _ := args["command"].(string)
	path, _ := args["path"].(string)
	approvalCount++
	approval := &v1alpha1.Approval{ObjectMeta: owned.ApprovalMeta(run, approvalCount)}
	approval.OwnerReferences = nil
	approval.Spec.Request = v1alpha1.ApprovalRequest{
		Run: run.Name, RunUID: run.UID, CallID: "1.1", Tool: toolName, Summary: text.Line(cmp.Or(command, path), 80), ResolvedPath: path,
		Arguments: runtime.RawExtension{Raw: []byte(arguments)}, ArgumentsDigest: tool.Digest(args),
		Reason: "ToolPolicy/careful: gating.default", Rules: []v1alpha1.AskingRule{{Policy: "ToolPolicy/careful", Rule: "gating.default"}},
		Context:   v1alpha1.ApprovalContext{Task: run.Spec.Prompt, Requester: run.Annotations[v1alpha1.CreatorAnnotation]},
		ExpiresAt: metav1.NewTime(time.Now().Add(time.Hour)),
	}
	return approval
}

// seedApproval creates a pending Approval for a call of a run, which must not have ended if it is to be decided. The
// arguments are JSON. The run's status stays as it is. Unlike the gateway, it stores hostile text unescaped.
func seedApproval(run *v1alpha1.AgentRun, toolName, arguments string, changes ...func(*v1alpha1.Approval)) *v1alpha1.Approval {
	GinkgoHelper()
	approval := newApproval(run, toolName, arguments)
	for _, change := range changes {
		change(approval)
	}
	Expect(manager.Create(ctx, approval)).To(Succeed())
	return approval
}

// seedBatch creates a batch that has an item and a run for each of the phases. Item N is {name: item-N}. The changes may
// set the batch's metadata, its spec and its status. Items that they add have no run.
func seedBatch(name string, phases []v1alpha1.RunPhase, changes ...func(*v1alpha1.AgentBatch)) (*v1alpha1.AgentBatch, []*v1alpha1.AgentRun) {
	GinkgoHelper()
	run := newRun(name)
	b := &v1alpha1.AgentBatch{ObjectMeta: run.ObjectMeta, Spec: v1alpha1.AgentBatchSpec{Template: v1alpha1.RunTemplate{Spec: run.Spec}}, Status: batchStatusOf(phases)}
	b.Spec.Template.Spec.Prompt = "Fix {{ item.name }}."
	for i := range phases {
		b.Spec.Items = append(b.Spec.Items, v1alpha1.BatchItem{"name": fmt.Sprint("item-", i)})
	}
	for _, change := range changes {
		change(b)
	}
	status := *b.Status.DeepCopy()
	Expect(manager.Create(ctx, b)).To(Succeed())
	var runs []*v1alpha1.AgentRun
	for i, phase := range phases {
		entry := v1alpha1.BatchRun{Item: int32(i), Try: 1, Waiting: phase == v1alpha1.RunAwaitingApproval}
		runs = append(runs, seedBatchRun(b, entry, phase))
		if !phase.Final() {
			entry.UID = runs[i].UID
			status.Runs = append(status.Runs, entry)
		}
	}
	setStatus(b, func() { b.Status = status })
	return b, runs
}

// seedBatchRun creates the run of one try of an item. The batch's status stays as it is.
func seedBatchRun(b *v1alpha1.AgentBatch, entry v1alpha1.BatchRun, phase v1alpha1.RunPhase, changes ...func(*v1alpha1.AgentRun)) *v1alpha1.AgentRun {
	GinkgoHelper()
	item, name := fmt.Sprint(entry.Item), owned.ByBatch(b, entry)
	return seedRun(name, phase, slices.Insert(changes, 0, func(run *v1alpha1.AgentRun) {
		run.ObjectMeta = owned.FromTemplate(b, v1alpha1.AgentBatchKind, name, v1alpha1.TemplateMetadata{},
			map[string]string{v1alpha1.BatchLabel: b.Name, v1alpha1.ItemLabel: item, v1alpha1.TryLabel: fmt.Sprint(entry.Try)})
		owned.SetOrigin(&run.ObjectMeta, map[string]string{v1alpha1.BatchLabel: b.Name, v1alpha1.ItemLabel: item})
		run.Annotations[v1alpha1.ItemAnnotation] = "item-" + item
		run.Spec.Prompt = "Fix item-" + item + "."
	})...)
}

func batchStatusOf(phases []v1alpha1.RunPhase) v1alpha1.AgentBatchStatus {
	s := v1alpha1.AgentBatchStatus{ObservedGeneration: 1, Total: int32(len(phases))}
	for i, phase := range phases {
		switch {
		case phase == v1alpha1.RunSucceeded:
			s.Succeeded, s.SucceededItems = s.Succeeded+1, strings.TrimPrefix(fmt.Sprint(s.SucceededItems, ",", i), ",")
		case phase.Final():
			s.Failed, s.FailedItems = s.Failed+1, strings.TrimPrefix(fmt.Sprint(s.FailedItems, ",", i), ",")
		case phase == v1alpha1.RunAwaitingApproval:
			s.Active, s.AwaitingApproval = s.Active+1, s.AwaitingApproval+1
		default:
			s.Active++
		}
	}
	switch {
	case s.Active > 0:
		s.Phase = v1alpha1.RunRunning
	case s.Failed > 0:
		s.Phase = v1alpha1.RunFailed
	default:
		s.Phase = v1alpha1.RunSucceeded
	}
	s.StartTime, s.CompletionTime, s.Conditions = progressOf(s.Phase)
	return s
}

// seedPolicy, seedClusterPolicy, seedTemplate and seedSchedule take the spec as YAML, in block or flow style.
func seedPolicy(name, spec string) *v1alpha1.ToolPolicy {
	GinkgoHelper()
	return seedYAML(&v1alpha1.ToolPolicy{ObjectMeta: named(name)}, spec)
}

func seedClusterPolicy(name, spec string) {
	GinkgoHelper()
	policy := seedYAML(&v1alpha1.ClusterToolPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}, spec)
	DeferCleanup(func() { Expect(client.IgnoreNotFound(admin.Delete(context.Background(), policy))).To(Succeed()) })
}

func seedTemplate(name, spec string) *v1alpha1.AgentTemplate {
	GinkgoHelper()
	return seedYAML(&v1alpha1.AgentTemplate{ObjectMeta: named(name)}, spec)
}

func seedSchedule(name, spec string) *v1alpha1.AgentSchedule {
	GinkgoHelper()
	return seedYAML(&v1alpha1.AgentSchedule{ObjectMeta: named(name)}, spec)
}

// seedYAML creates an object of any kind, with the name and the namespace of object and a spec in YAML.
func seedYAML[T client.Object](object T, spec string) T {
	GinkgoHelper()
	var fields map[string]any
	Expect(yaml.Unmarshal([]byte(spec), &fields)).To(Succeed())
	kind, err := admin.GroupVersionKindFor(object)
	Expect(err).NotTo(HaveOccurred())
	manifest := &unstructured.Unstructured{Object: map[string]any{"spec": fields}}
	manifest.SetGroupVersionKind(kind)
	manifest.SetNamespace(object.GetNamespace())
	manifest.SetName(object.GetName())
	Expect(clientAs(seedCreator, "system:masters").Create(ctx, manifest, client.FieldValidation("Strict"))).To(Succeed())
	Expect(admin.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object
}
