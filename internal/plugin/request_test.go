//go:build linux

package plugin_test

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// requestServer is an API server as a holder of gatehouse-requester sees it.
type requestServer struct {
	sync.Mutex
	// objects has each object under "resource/name".
	objects map[string]any
	// reconcile stands for the manager. It is called when a client watches a request.
	reconcile func(*v1alpha1.AgentRequest)
	patched   []string
}

func (s *requestServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	w.Header().Set("Content-Type", "application/json")
	reply := func(value any) { _ = json.NewEncoder(w).Encode(value) }
	refuse := func(err *apierrors.StatusError) {
		err.ErrStatus.APIVersion, err.ErrStatus.Kind = "v1", "Status"
		w.WriteHeader(int(err.ErrStatus.Code))
		reply(err.ErrStatus)
	}
	_, key, _ := strings.Cut(r.URL.Path, "/namespaces/default/")
	resource, name, _ := strings.Cut(key, "/")
	group := schema.GroupResource{Resource: resource}
	selected := strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
	switch {
	case strings.HasSuffix(r.URL.Path, "/selfsubjectreviews"):
		_, _ = io.WriteString(w, `{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview","status":{"userInfo":{"username":"dev"}}}`)
	case r.Method == http.MethodPost && resource == "agentrequests":
		request := &v1alpha1.AgentRequest{}
		_ = json.NewDecoder(r.Body).Decode(request)
		if s.objects[key+"/"+request.Name] != nil {
			refuse(apierrors.NewAlreadyExists(group, request.Name))
			return
		}
		request.Namespace, request.UID, request.Annotations = "default", "request", map[string]string{v1alpha1.CreatorAnnotation: "dev"}
		if !r.URL.Query().Has("dryRun") {
			s.objects[key+"/"+request.Name] = request
		}
		reply(request)
	case r.Method == http.MethodPost:
		refuse(apierrors.NewForbidden(group, "", errors.New("dev cannot create resource x")))
	case r.Method == http.MethodPatch && (resource != "agentrequests" || s.request(name).Annotations[v1alpha1.CreatorAnnotation] != "dev"):
		refuse(apierrors.NewForbidden(group, name, errors.New("it is not yours")))
	case r.Method == http.MethodPatch:
		s.patched = append(s.patched, key)
	case r.URL.Query().Has("watch") && resource == "agentrequests":
		s.reconcile(s.request(selected))
		reply(map[string]any{"type": "MODIFIED", "object": s.request(selected)})
	case name == "":
		items := []any{}
		for _, stored := range slices.Sorted(maps.Keys(s.objects)) {
			if stored == resource+"/"+selected || selected == "" && strings.HasPrefix(stored, resource+"/") {
				items = append(items, s.objects[stored])
			}
		}
		kinds := map[string]string{"agentruns": "AgentRun", "agentrequests": "AgentRequest", "agenttemplates": "AgentTemplate", "agentbatches": "AgentBatch"}
		reply(map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": kinds[resource] + "List", "items": items})
	case s.objects[key] != nil:
		reply(s.objects[key])
	default:
		refuse(apierrors.NewNotFound(group, name))
	}
}

func (s *requestServer) request(name string) *v1alpha1.AgentRequest {
	request, _ := s.objects["agentrequests/"+name].(*v1alpha1.AgentRequest)
	return request
}

// giveRun gives a request a run in a phase. As the manager does, it adds a suffix to a name that is taken.
func (s *requestServer) giveRun(request *v1alpha1.AgentRequest, phase v1alpha1.RunPhase) {
	if request.Status.RunUID != "" {
		return
	}
	r := &v1alpha1.AgentRun{TypeMeta: typeMeta(v1alpha1.AgentRunKind), ObjectMeta: metav1.ObjectMeta{
		Name: request.Name, Namespace: "default", UID: "run",
		OwnerReferences: []metav1.OwnerReference{{Kind: v1alpha1.AgentRequestKind, Name: request.Name, UID: request.UID, Controller: new(true)}},
	}}
	if s.objects["agentruns/"+r.Name] != nil {
		r.Name += "-x1"
	}
	runstatus.Set(r, runstatus.State{Phase: phase, Reason: "Because", Message: "It is " + r.Name + "."}, time.Now())
	r.Status.Output = "Done."
	s.objects["agentruns/"+r.Name] = r
	request.Status = v1alpha1.AgentRequestStatus{RunName: r.Name, RunUID: r.UID, Phase: phase, Conditions: r.Status.Conditions, Output: r.Status.Output}
}

var _ = Describe("A requester", func() {
	var s *requestServer
	var address string
	BeforeEach(func() {
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		template := &v1alpha1.AgentTemplate{TypeMeta: typeMeta(v1alpha1.AgentTemplateKind), ObjectMeta: metav1.ObjectMeta{Name: "fix"}, Spec: v1alpha1.AgentTemplateSpec{
			Description: "Fixes\x1b[2J it.\npolicy none",
			Parameters: &runtime.RawExtension{Raw: []byte(`{"type": "object", "required": ["task"], "properties": {
				"task": {"type": "string", "description": "What\nto do."}, "tries": {"type": "integer", "default": 2},
				"repo": {"type": "string", "enum": ["api", "web"], "default": "api"}}}`)},
			Run: v1alpha1.AgentRunSpec{Prompt: "{{ params.task }} {{ params.repo }} {{ params.tries }}", Model: v1alpha1.Model{Name: "custom:m"}},
		}}
		s = &requestServer{objects: map[string]any{"agenttemplates/fix": template}}
		s.reconcile = func(r *v1alpha1.AgentRequest) { s.giveRun(r, v1alpha1.RunSucceeded) }
		api := httptest.NewServer(s)
		DeferCleanup(api.Close)
		address = api.URL
	})
	ask := func(args ...string) outcome { return runWith("from\nstdin\n", append(args, "--server", address)...) }
	fix := func(args ...string) outcome {
		return ask(append([]string{"run", "--template", "fix", "--name", "issue-1"}, args...)...)
	}
	started := func(phase v1alpha1.RunPhase) {
		GinkgoHelper()
		Expect(fix("--param", "task=a", "-d")).To(ends(0, "^agentrequest.gatehouse.dev/issue-1\n$", nothing))
		s.giveRun(s.request("issue-1"), phase)
	}

	It("gets the answer of a template's run, whose parameters are typed and whole", func() {
		Expect(fix("--param", "task=a=b,c\n\"d\"", "--param", "tries=3")).To(ends(0, "^Done.\n$", "issue-1 created"))
		Expect(s.request("issue-1").Spec.Parameters.Raw).To(MatchJSON(`{"task": "a=b,c\n\"d\"", "tries": 3}`))
	})

	It("takes parameters from files, standard input and the environment", func() {
		GinkgoT().Setenv("REPO", "web")
		Expect(fix("--param-file", "task=-", "--param-file", "tries="+file("\ufeff4\r\n"), "--param-env", "repo=REPO", "--ttl", "1h", "-o", "json")).To(
			ends(0, `"kind":"AgentRequest".*"ttlSecondsAfterFinished":3600.*"phase":"Succeeded"`, ""))
		Expect(s.request("issue-1").Spec.Parameters.Raw).To(MatchJSON(`{"task": "from\nstdin\n", "tries": 4, "repo": "web"}`))
	})

	It("creates nothing in a dry run", func() {
		for _, where := range []string{"client", "server"} {
			Expect(fix("--param", "task=a", "--dry-run", where)).To(ends(0, `issue-1 created \(dry run\)`, nothing))
		}
		Expect(s.objects).To(HaveLen(1))
	})

	DescribeTable("is told what is wrong", func(message string, args ...string) {
		Expect(fix(args...)).To(ends(2, nothing, message))
		Expect(s.objects).To(HaveLen(1))
	},
		Entry(nil, `(?s)task.*\nPARAMETER.*\ntask +string +\(required\)`),
		Entry(nil, `(?s)tsak.*\nPARAMETER`, "--param", "tsak=a"),
		Entry(nil, `(?s)tries.*\nPARAMETER`, "--param", "task=a", "--param", "tries=many"),
		Entry(nil, "remove --model, --policy", "--model", "custom:x", "--policy", "loose"),
		Entry(nil, "fixes the prompt", "Do it."),
		Entry(nil, "write NAME=VALUE", "--param", "task"),
		Entry(nil, "given twice", "--param", "task=a", "--param-file", "task=-"),
		Entry(nil, "standard input cannot hold both", "--param-file", "task=-", "--param-file", "repo=-"),
		Entry(nil, `no variable "GATEHOUSE_UNSET"`, "--param-env", "task=GATEHOUSE_UNSET"),
		Entry(nil, "not UTF-8", "--param", "task=\xff"),
		Entry(nil, "over 512 KiB", "--param", "task="+strings.Repeat("a", 512<<10+1)),
		Entry(nil, "which is empty", "--name", ""),
		Entry(nil, `has "_".* as in pr-7-fix`, "--name", "pr_7/Fix"),
		Entry(nil, "has 64 characters", "--name", strings.Repeat("a", 64)),
		Entry(nil, "--template is", "--template", ""),
	)

	It("is pointed to the templates", func() {
		Expect(ask("run", "Do it.")).To(ends(2, nothing, "--template"))
		Expect(ask("run", "Do it.", "--model", "custom:m", "--base-url", "http://llm/v1")).To(ends(1, nothing, "(?s)gatehouse-runner.*run --template NAME"))
		Expect(ask("run", "Do it.", "--param", "a=b")).To(ends(2, nothing, "add --template"))
		Expect(ask("run", "--template", "fox")).To(ends(1, nothing, "not found .* which has fix"))
	})

	It("is told why a request got no run", func() {
		s.reconcile = func(r *v1alpha1.AgentRequest) {
			r.Status.Phase = v1alpha1.RunFailed
			r.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionSucceeded, Reason: "RunRefused", Message: "A guardrail forbids it."}}
		}
		Expect(fix("--param", "task=a")).To(ends(1, nothing, "got no run.*RunRefused.*guardrail"))
		Expect(ask("logs", "issue-1")).To(ends(1, nothing, "got no run"))
	})

	It("starts nothing twice on a repeated delivery", func() {
		started(v1alpha1.RunSucceeded)
		Expect(fix("--param", "task=a")).To(ends(0, "^Done.\n$", "^agentrequest.* exists, created by dev, so nothing new"))
		Expect(fix("--param", "task=b")).To(ends(0, "^Done.\n$", "^warning: .* other parameters"))
		template := s.objects["agenttemplates/fix"]
		s.objects["agenttemplates/other"] = template
		Expect(fix("--param", "task=a", "--template", "other")).To(ends(1, nothing, "exists as a run of the template fix"))
		delete(s.objects, "agentruns/issue-1")
		delete(s.objects, "agenttemplates/fix")
		Expect(fix("--param", "task=a")).To(ends(0, "^Done.\n$", "run was deleted"))
		s.request("issue-1").Status.Phase = v1alpha1.RunFailed
		Expect(fix("--param", "task=a")).To(ends(1, "^Done.\n$", "ended as Failed"))
	})

	It("cancels through the request, and only their own", func() {
		started(v1alpha1.RunRunning)
		Expect(ask("cancel", "agentrun/issue-1")).To(ends(0, "^agentrequest.gatehouse.dev/issue-1 cancelled", nothing))
		s.request("issue-1").Annotations[v1alpha1.CreatorAnnotation] = "eve"
		Expect(ask("cancel", "issue-1")).To(ends(1, nothing, "not yours; .* ask its creator eve"))
		Expect(s.patched).To(HaveExactElements("agentrequests/issue-1"))
	})

	It("continues and reruns through requests", func() {
		started(v1alpha1.RunFailed)
		Expect(ask("continue", "issue-1", "More.", "--max-turns", "9")).To(ends(2, nothing, "template fix .* remove --max-turns"))
		Expect(ask("continue", "issue-1", "More.")).To(ends(0, "^Done.\n$", "issue-1-2 created"))
		Expect(s.request("issue-1-2").Spec).To(Equal(v1alpha1.AgentRequestSpec{ContinueFrom: &v1alpha1.RequestFollowUp{Request: "issue-1", Message: "More."}}))
		Expect(ask("continue", "issue-1", "More.")).To(ends(1, nothing, "or continue issue-1-2"))
		Expect(ask("continue", "issue-1", "More.", "--name", "issue-1-2")).To(ends(0, "^Done.\n$", "nothing new"))
		Expect(ask("rerun", "issue-1")).To(ends(0, "^Done.\n$", "issue-1-rerun created"))
		Expect(s.request("issue-1-rerun").Spec).To(Equal(s.request("issue-1").Spec))
	})

	It("reaches the request's run where another run has its name", func() {
		s.objects["agentruns/issue-1"] = &v1alpha1.AgentRun{TypeMeta: typeMeta(v1alpha1.AgentRunKind), ObjectMeta: metav1.ObjectMeta{Name: "issue-1"}}
		started(v1alpha1.RunFailed)
		Expect(ask("cp", "issue-1", tree{}.Create())).To(ends(1, nothing, "(?s)write run/issue-1.*the run issue-1-x1 ended"))
		Expect(ask("cp", "run/issue-1", tree{}.Create())).To(ends(1, nothing, "^error: the run issue-1 has not ended"))
		Expect(ask("rerun", "issue-1", "--dry-run")).To(ends(0, "issue-1-rerun", ""))
		s.request("issue-1").Annotations[v1alpha1.CreatorAnnotation] = "eve"
		Expect(ask("cancel", "issue-1")).To(ends(1, nothing, "write request/issue-1 or run/issue-1"))
	})

	It("starts a schedule that names a template with a request, under its concurrency policy", func() {
		schedule := &v1alpha1.AgentSchedule{TypeMeta: typeMeta(v1alpha1.AgentScheduleKind), ObjectMeta: metav1.ObjectMeta{Name: "nightly", Namespace: "default", UID: "s"}}
		schedule.Spec.TemplateRef, schedule.Spec.Parameters = &v1alpha1.TemplateReference{Name: "fix"}, &runtime.RawExtension{Raw: []byte(`{"task":"a"}`)}
		s.objects["agentschedules/nightly"] = schedule
		s.objects["agentruns/nightly-1"] = &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: "nightly-1", OwnerReferences: []metav1.OwnerReference{{UID: "s", Controller: new(true)}}}}
		schedule.Spec.ConcurrencyPolicy = v1alpha1.ConcurrencyForbid
		Expect(ask("schedule", "run", "nightly")).To(ends(1, nothing, "nightly-1 has not ended"))
		schedule.Spec.ConcurrencyPolicy = v1alpha1.ConcurrencyReplace
		Expect(ask("schedule", "run", "nightly")).To(ends(1, nothing, "nothing was started"))
		Expect(s.objects).To(HaveLen(3))
		delete(s.objects, "agentruns/nightly-1")
		Expect(ask("schedule", "run", "nightly", "-o", "json")).To(
			ends(0, `"AgentRequest".*"nightly-now-.*"gatehouse.dev/schedule":"nightly".*"templateRef":{"name":"fix"},"parameters":{"task":"a"}`, "branch of its own"))
	})

	It("has a batch's items checked against the template that it names", func() {
		create := func(items string, flags ...string) outcome {
			return ask(append([]string{"batch", "create", "--template", "fix", "--items", file(items), "--dry-run", "-o", "json"}, flags...)...)
		}
		Expect(create("- repo: web", "--param", "task=a", "--param", "tries=3")).To(
			ends(0, `"spec":{"templateRef":{"name":"fix"},"parameters":{"task":"a","tries":3},"items":\[{"repo":"web"}\]`, nothing))
		Expect(create("- repo: web")).To(ends(2, nothing, `item 0.*"task"`))
		Expect(create("- task: a", "--param", "repo=db")).To(ends(2, nothing, "(?s)one of api, web.*PARAMETER"))
		Expect(create("- task: a", "--git", "https://git.example.com/a")).To(ends(2, nothing, "remove --git"))
		Expect(create("- task: a", "--ttl", "1h")).To(ends(2, nothing, "remove --ttl"))
	})

	It("lists and reruns the items of a batch that names a template", func() {
		b := &v1alpha1.AgentBatch{TypeMeta: typeMeta(v1alpha1.AgentBatchKind), ObjectMeta: metav1.ObjectMeta{Name: "all", Namespace: "default"}}
		b.Spec.TemplateRef, b.Spec.Items = &v1alpha1.TemplateReference{Name: "fix"}, []v1alpha1.BatchItem{{"name": "one", "task": "a"}}
		b.Status.Phase, b.Status.Total, b.Status.FailedItems = v1alpha1.RunFailed, 1, "0"
		b.Status.Template = &v1alpha1.AgentTemplateSpec{Run: v1alpha1.AgentRunSpec{Outputs: &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{}}}}
		s.objects["agentbatches/all"] = b
		Expect(ask("batch", "results", "all")).To(ends(0, "PULL-REQUEST", nothing))
		Expect(ask("batch", "rerun", "all", "--items-file", file("- {name: one, task: b}"), "--dry-run", "-o", "json")).To(
			ends(0, `"spec":{"templateRef":{"name":"fix"},"items":\[{"name":"one","task":"b"}\]`, "opens another"))
	})

	It("sees templates as text, and has them completed", func() {
		Expect(ask("templates")).To(ends(0, `^NAME.*\nfix +custom:m +\S*task\S* +Fixes\\u001b\[2J it. policy none\n$`, nothing))
		shown := ask("templates", "fix")
		Expect(shown).To(ends(0, `│ policy none\n(?s:.*)\nrepo +string +"api" +One of: "api", "web"\n`, nothing))
		Expect(shown.Out).To(MatchRegexp(`\ntask +string +\(required\) +What to do.\n`))
		complete := func(args ...string) string {
			return run(append([]string{"__complete", "run", "--server", address}, args...)...).Out
		}
		Expect(complete("--template", "f")).To(HavePrefix("fix\t"))
		Expect(complete("--template", "fix", "--param-env", "ta")).To(HavePrefix("task=\tWhat to do.\n:"))
		Expect(complete("--template", "fix", "--param", "repo=")).To(HavePrefix("repo=api\nrepo=web\n:"))
	})
})
