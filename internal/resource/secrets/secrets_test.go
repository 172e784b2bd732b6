package secrets_test

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/secrets"
)

func TestSecrets(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Secrets")
}

var (
	namingType = regexp.MustCompile(`Secret|ServiceAccount|ObjectReference`)
	namingKey  = regexp.MustCompile(`(?i)(secret|serviceAccount)(Name|Ref)?s?(\[0\])?$`)
)

// fill sets every field below a value. It returns the paths of the texts that, by their key or their parent's type, name a
// Secret or a ServiceAccount. Each such text is set to its own path.
func fill(value reflect.Value, at *field.Path, isName bool) (paths []string) {
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		return fill(value.Elem(), at, false)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		return fill(value.Index(0), at.Index(0), false)
	case reflect.Map:
		return fill(reflect.New(value.Type().Elem()).Elem(), at.Key("key"), false)
	case reflect.Struct:
		for i := range value.NumField() {
			tag, tagged := value.Type().Field(i).Tag.Lookup("json")
			switch key, _, _ := strings.Cut(tag, ","); {
			case !tagged, key == "-":
			case key == "":
				paths = append(paths, fill(value.Field(i), at, false)...)
			default:
				naming := namingType.MatchString(value.Type().Name()) || namingKey.MatchString(at.String())
				paths = append(paths, fill(value.Field(i), at.Child(key), naming && key == "name")...)
			}
		}
	case reflect.String:
		if isName || namingKey.MatchString(at.String()) {
			value.SetString(at.String())
			return []string{at.String()}
		}
	}
	return paths
}

var _ = It("Every field of every kind that names a Secret or a ServiceAccount is listed, with its path", func() {
	scheme := runtime.NewScheme()
	Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	var naming []string
	for kind, goType := range scheme.KnownTypes(v1alpha1.GroupVersion) {
		object := reflect.New(goType)
		spec := object.Elem().FieldByName("Spec")
		// A ClusterToolPolicy shares the type of a credential, but is invalid if it has one.
		if !spec.IsValid() || kind == v1alpha1.ClusterToolPolicyKind {
			continue
		}
		want := fill(spec, field.NewPath("spec"), false)
		if status := object.Elem().FieldByName("Status"); status.IsValid() {
			want = append(want, fill(status, field.NewPath("status"), false)...)
		}
		var listed []string
		for _, ref := range secrets.References(object.Interface().(runtime.Object)) {
			Expect(ref.Name).To(Equal(ref.Path.String()))
			isAccount := ref.Kind == secrets.ServiceAccount
			Expect(isAccount).To(Equal(strings.HasSuffix(ref.Name, "serviceAccountName")), ref.Name)
			listed = append(listed, ref.Name)
		}
		Expect(listed).To(ConsistOf(want), "add the %s's new field to secrets.References", kind)
		if len(want) > 0 {
			naming = append(naming, kind)
		}
	}
	Expect(naming).To(ConsistOf("AgentRun", "AgentBatch", "AgentSchedule", "AgentTemplate", "ToolPolicy"), "add the kind to the webhook check-secrets")
})

func teams(names ...string) (spec v1alpha1.AgentBatchSpec) {
	for _, name := range names {
		spec.Items = append(spec.Items, v1alpha1.BatchItem{"team": name})
	}
	return spec
}

func manyTeams(count int) v1alpha1.AgentBatchSpec {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint(i))
	}
	return teams(names...)
}

var _ = DescribeTable("A name in a batch's template stands for", func(name string, spec v1alpha1.AgentBatchSpec, want OmegaMatcher) {
	spec.Template.Spec.Model.APIKeySecretRef = &v1alpha1.SecretKeyReference{Name: name, Key: "key"}
	schedule := &v1alpha1.AgentSchedule{Spec: v1alpha1.AgentScheduleSpec{BatchTemplate: &v1alpha1.BatchTemplate{Spec: spec}}}
	for _, object := range []runtime.Object{&v1alpha1.AgentBatch{Spec: spec}, schedule} {
		var names []string
		for _, ref := range secrets.References(object) {
			names = append(names, ref.Name)
		}
		Expect(names).To(want)
	}
},
	Entry("itself, without a placeholder", "llm", v1alpha1.AgentBatchSpec{ItemsFrom: &v1alpha1.ItemsSource{}}, ConsistOf("llm")),
	Entry("each item's name, once", "llm-{{ item.team }}", teams("b", "a", "b"), ConsistOf("llm-a", "llm-b")),
	Entry("nothing, without items", "{{ item.team }}", teams(), BeEmpty()),
	Entry("any name, with a file of items", "llm-{{ item.team }}", v1alpha1.AgentBatchSpec{ItemsFrom: &v1alpha1.ItemsSource{}}, ConsistOf("")),
	Entry("any name, with a faulty placeholder", "{{ team }}", teams("a"), ConsistOf("")),
	Entry("any name, if an item lacks the key", "llm{{ item.other }}", teams("a"), ConsistOf("")),
	Entry("any name, if an item gives a placeholder", "{{ item.team }}", teams("{{ item.other }}"), ConsistOf("")),
	Entry("each name, up to the limit", "{{ item.team }}", manyTeams(secrets.MaxItemNames), HaveLen(secrets.MaxItemNames)),
	Entry("any name, past the limit", "{{ item.team }}", manyTeams(secrets.MaxItemNames+1), ConsistOf("")),
)
