// Package consolepath has the paths of the console's pages. Notifications and bookmarks hold them, so they do not change.
package consolepath

import "net/url"

// The pages that list objects. Each takes the query parameter "namespace".
const (
	Inbox     = "/inbox"
	Runs      = "/runs"
	Templates = "/templates"
	Batches   = "/batches"
	Schedules = "/schedules"
	Policies  = "/policies"
	Overview  = "/overview"
)

// Approval returns the path of an Approval's page.
func Approval(namespace, name string) string { return object("/approvals", namespace, name) }

// Run returns the path of a run's page.
func Run(namespace, name string) string { return object(Runs, namespace, name) }

// RunChanges returns the path of the page that shows a run's patch and files.
func RunChanges(namespace, name string) string { return Run(namespace, name) + "?view=changes" }

// Request returns the path of a request's page, which leads to its run.
func Request(namespace, name string) string { return object("/requests", namespace, name) }

// Template returns the path of the form that starts a run from a template.
func Template(namespace, name string) string { return object(Templates, namespace, name) }

// Batch returns the path of a batch's page.
func Batch(namespace, name string) string { return object(Batches, namespace, name) }

// Schedule returns the path of a schedule's page.
func Schedule(namespace, name string) string { return object(Schedules, namespace, name) }

// Policy returns the path of a ToolPolicy's page.
func Policy(namespace, name string) string { return object(Policies, namespace, name) }

// ClusterPolicy returns the path of a ClusterToolPolicy's page.
func ClusterPolicy(name string) string { return "/clusterpolicies/" + url.PathEscape(name) }

// InNamespace narrows a list's path to a namespace, unless that is empty.
func InNamespace(path, namespace string) string {
	if namespace == "" {
		return path
	}
	return path + "?namespace=" + url.QueryEscape(namespace)
}

func object(list, namespace, name string) string {
	return list + "/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}
