package manager_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("The chart's roles", func() {
	const (
		read  = "get list watch"
		write = read + " create update patch delete"
	)
	// rights lists the verbs that are allowed on each resource.
	type rights map[string]string
	groups := map[string]string{
		v1alpha1.GroupVersion.Group: "agentruns agentruns/status agentbatches agentbatches/status agentschedules agenttemplates agentrequests agentrequests/status approvals approvals/status toolpolicies toolpolicies/status clustertoolpolicies",
		"":                          "pods pods/log pods/exec configmaps secrets events namespaces",
	}
	viewing := func(runs, requests, configMaps string) rights {
		return rights{"agentruns": runs, "agentbatches": runs, "agentschedules": runs, "approvals": read, "toolpolicies": read, "clustertoolpolicies": read,
			"agenttemplates": read, "agentrequests": requests, "pods": "get", "pods/log": "get", "configmaps": configMaps, "events": "list"}
	}

	rightsOf := func(user client.Client) rights {
		found := rights{}
		for group, resources := range groups {
			for name := range strings.FieldsSeq(resources) {
				resource, subresource, _ := strings.Cut(name, "/")
				for verb := range strings.FieldsSeq(write + " deletecollection") {
					review := &authorizationv1.SelfSubjectAccessReview{}
					review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
						Namespace: namespace, Group: group, Resource: resource, Subresource: subresource, Verb: verb,
					}
					Expect(user.Create(ctx, review)).To(Succeed())
					if review.Status.Allowed {
						found[name] = strings.TrimSpace(found[name] + " " + verb)
					}
				}
			}
		}
		return found
	}

	// holder returns a user who has only this role, in the spec's namespace.
	holder := func(role string) client.Client {
		Expect(admin.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named(role),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: release + "-" + role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		})).To(Succeed())
		config := rest.CopyConfig(adminConfig)
		config.Impersonate = rest.ImpersonationConfig{UserName: role}
		user := clientFor(config)
		Eventually(rightsOf).WithArguments(user).ShouldNot(BeEmpty())
		return user
	}

	DescribeTable("allow their job and nothing else", func(role string, want rights, job string) {
		user, q := holder(role), startRun("asker").ask()
		Expect(rightsOf(user)).To(Equal(want))
		for attempt, err := range map[string]error{
			"delete an Approval": user.Delete(ctx, q.approval.DeepCopy()),
			"run":                user.Create(ctx, parse(runYAML("mine", task))),
			"approve":            patch(user, q.approval, "spec: {decision: approve}"),
			"author":             user.Create(ctx, parse(policyYAML("mine", ""))),
		} {
			if attempt == job {
				Expect(err).NotTo(HaveOccurred())
			} else {
				Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"), attempt)
			}
		}
	},
		Entry("viewer", "viewer", viewing(read, read, "get"), ""),
		Entry("requester", "requester", viewing(read, read+" create update patch", "get"), ""),
		Entry("runner", "runner", viewing(write, write, "get create"), "run"),
		Entry("approver", "approver", rights{"agentruns": read, "approvals": read + " update patch", "configmaps": "get",
			"agentbatches": "get", "toolpolicies": "get", "clustertoolpolicies": "get", "pods/log": "get"}, "approve"),
		Entry("policy author", "policy-author", rights{"toolpolicies": write, "agenttemplates": write, "agentruns": "get list", "approvals": "list", "configmaps": "get", "namespaces": "get"}, "author"),
	)

	It("let a runner supply a batch's items, and no other ConfigMap", func() {
		runner := holder("runner")
		Expect(tryBatch(runner, itemTemplate+", itemsFrom: {configMapKeyRef: {name: audit-file-bcdf2456, key: all.csv}}")).To(Succeed())
		b := fetch(&v1alpha1.AgentBatch{ObjectMeta: named("audit")})
		file := func(change func(*corev1.ConfigMap)) *corev1.ConfigMap {
			c := &corev1.ConfigMap{ObjectMeta: named("audit-file-bcdf2456"), Immutable: new(true), BinaryData: map[string][]byte{"all.csv": []byte("name\na\n")}}
			c.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentBatchKind, Name: b.Name, UID: b.UID}}
			change(c)
			return c
		}
		unowned := func(c *corev1.ConfigMap) { c.OwnerReferences = nil }
		for what, change := range map[string]func(*corev1.ConfigMap){
			"the batch's copy":    func(c *corev1.ConfigMap) { c.Name = "audit-" + string(b.UID[:5]) + "-items" },
			"exact arguments":     func(c *corev1.ConfigMap) { c.Name = "audit-file-12345-args-0123456789ab-0" },
			"an archive's link":   func(c *corev1.ConfigMap) { c.Name = "audit-file-12345-link" },
			"another's items":     func(c *corev1.ConfigMap) { c.Name = "other-file-bcdf2456" },
			"one that a run owns": func(c *corev1.ConfigMap) { c.OwnerReferences[0].Kind = v1alpha1.AgentRunKind },
			"one with a label":    func(c *corev1.ConfigMap) { c.Labels = map[string]string{v1alpha1.RunLabel: "other"} },
			"one with no owner":   unowned,
		} {
			Expect(runner.Create(ctx, file(change))).To(failWith("batch create --items"), what)
		}
		Expect(runner.Create(ctx, file(unowned), client.DryRunAll)).To(Succeed())
		Expect(runner.Create(ctx, file(func(*corev1.ConfigMap) {}))).To(Succeed())
		Expect(patch(runner, b, "spec: {parallelism: 1}")).To(Succeed()) // spares the wait for the next look
		unfinished("Audit a")
	})

	DescribeTable("add no right to approve or to write policies to", func(builtin string, want ...string) {
		var roles rbacv1.ClusterRoleList
		Expect(admin.List(ctx, &roles, client.MatchingLabels{
			"app.kubernetes.io/name": "gatehouse", "rbac.authorization.k8s.io/aggregate-to-" + builtin: "true",
		})).To(Succeed())
		var names []string
		for _, role := range roles.Items {
			names = append(names, role.Name)
		}
		Expect(names).To(ConsistOf(want))
	},
		Entry("view", "view", "gatehouse-viewer"),
		Entry("edit", "edit", "gatehouse-runner"),
		Entry("admin", "admin"),
	)
})
