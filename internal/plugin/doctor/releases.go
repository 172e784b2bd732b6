package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/internal/client"
)

// release is one install of the chart, as the arguments of its manager describe it.
type release struct {
	*appsv1.Deployment
	// clusterName is the name prefix of the release's objects outside its own namespace.
	clusterName string
	// namespaces lists the namespaces that the release serves. If it is empty, the release serves all.
	namespaces []string
	secondary  bool

	webhookPort  string
	scc          string
	landlockOnly bool
	toolbox      corev1.ResourceRequirements
}

func findReleases(ctx context.Context, cluster *client.Client) ([]release, error) {
	all, err := list[appsv1.Deployment](ctx, cluster, appsv1.SchemeGroupVersion.WithResource("deployments"), chartSelector)
	releases := make([]release, len(all))
	for i := range all {
		r := release{Deployment: &all[i], clusterName: all[i].Name, webhookPort: "9443"} // the defaults of the flags
		for _, container := range r.Spec.Template.Spec.Containers {
			for _, arg := range container.Args {
				switch flag, value, _ := strings.Cut(arg, "="); flag {
				case "-serve-namespace":
					r.namespaces = append(r.namespaces, value)
				case "-webhooks-name":
					r.clusterName = value
				case "-secondary":
					r.secondary = true
				case "-webhook-port":
					r.webhookPort = value
				case "-scc":
					r.scc = value
				case "-landlock-only":
					r.landlockOnly = true
				case "-toolbox-resources":
					_ = yaml.Unmarshal([]byte(value), &r.toolbox) // If this fails, the manager does not start.
				}
			}
		}
		releases[i] = r
	}
	return releases, err
}

func (r release) String() string { return r.Namespace + "/" + r.Name }

func (r release) serves(namespace string) bool {
	return len(r.namespaces) == 0 || slices.Contains(r.namespaces, namespace)
}

// checkReleases checks each release, how they share the cluster, and admission in the client's namespace.
func checkReleases(ctx context.Context, cluster *client.Client, releases []release) (checks []Check) {
	const manager, namespace checkName = "manager", "namespace"
	if len(releases) == 0 {
		return []Check{manager.result(Failed, "no namespace has a manager", reinstall)}
	}
	for _, r := range releases {
		checks = append(checks, checkManager(r), checkWebhooks(ctx, cluster, r), checkPolicies(ctx, cluster, r))
		if len(r.namespaces) > 0 {
			checks = append(checks, checkBindings(ctx, cluster, r))
		}
	}
	checks = append(checks, checkSharing(releases))
	serving := slices.IndexFunc(releases, func(r release) bool { return r.serves(cluster.Namespace) })
	if serving < 0 {
		return append(checks, namespace.result(Failed, "no release serves the namespace "+cluster.Namespace,
			`Name another with -n, or add it to the value "namespaces" of a release.`))
	}
	return append(checks, checkAdmission(ctx, cluster, releases[serving].webhookPort))
}

func checkSharing(releases []release) Check {
	const sharing checkName = "releases"
	var primaries []string
	for i, r := range releases {
		for _, other := range releases[:i] {
			if slices.ContainsFunc(r.namespaces, other.serves) || len(r.namespaces) == 0 {
				return sharing.result(Failed, fmt.Sprintf("%s and %s serve the same namespaces, and would both act on their runs", other, r),
					`Give each a value "namespaces" that shares none with the other's.`)
			}
		}
		if !r.secondary {
			primaries = append(primaries, r.String())
		}
	}
	if len(primaries) != 1 {
		return sharing.result(Failed, fmt.Sprintf("%d releases are the primary, which proves nodes and guards the namespaces that nobody serves", len(primaries)),
			`Set the value "primary" to true in exactly one.`)
	}
	return sharing.result(OK, primaries[0]+" is the primary, and no namespace is served twice", "")
}

// checkBindings finds the served namespaces in which a release has no RoleBindings, as happens when a namespace is
// deleted.
func checkBindings(ctx context.Context, cluster *client.Client, r release) Check {
	const served checkName = "served namespaces"
	bindings, err := list[rbacv1.RoleBinding](ctx, cluster, rbacv1.SchemeGroupVersion.WithResource("rolebindings"), chartSelector)
	if err != nil {
		return served.unknown(err)
	}
	lost := slices.DeleteFunc(slices.Clone(r.namespaces), func(namespace string) bool {
		has := func(suffix string) bool {
			return slices.ContainsFunc(bindings, func(b rbacv1.RoleBinding) bool { return b.Namespace == namespace && b.Name == r.clusterName+suffix })
		}
		return has("-serves") && has("-mark")
	})
	if len(lost) == 0 {
		return served.result(OK, fmt.Sprintf("%s serves %s", r, strings.Join(r.namespaces, ", ")), "")
	}
	status := Warning
	if slices.Contains(lost, cluster.Namespace) {
		status = Failed
	}
	return served.result(status, fmt.Sprintf("%s lacks its RoleBindings in %s, so runs do not work there", r, strings.Join(lost, ", ")),
		`Create any namespace that is gone, or take it out of the value "namespaces". Then upgrade the release.`)
}
