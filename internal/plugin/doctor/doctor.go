// Package doctor examines an install of Gatehouse, and names the remedy for each fault. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"gatehouse.dev/gatehouse/internal/client"
)

// Status is the outcome of a check.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Warning is a problem that does not stop runs from working.
	Warning Status = "warning"
	Failed  Status = "failed"
	// Unknown is for a check that could not be made.
	Unknown Status = "unknown"
)

// Check is one finding.
type Check struct {
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Report holds all findings.
type Report struct {
	// Healthy says that every check was made, and none failed.
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

// Has reports whether any check has the status.
func (r Report) Has(status Status) bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == status })
}

// Examine runs every check. It returns an error only if the cluster cannot be reached.
func Examine(ctx context.Context, cluster *client.Client) (Report, error) {
	served, err := cluster.Served(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("asking the cluster for its kinds: %w", err)
	}
	checks := []Check{checkKinds(served)}
	releases, err := findReleases(ctx, cluster)
	if err != nil {
		checks = append(checks, checkName("manager").unknown(err), checkAdmission(ctx, cluster, "that the chart's manager.webhookPort names"))
	} else {
		checks = slices.Concat(checks, checkPlatform(ctx, cluster, releases), checkReleases(ctx, cluster, releases))
	}
	if slices.ContainsFunc(releases, func(r release) bool { return r.landlockOnly && !r.secondary }) {
		checks = append(checks, checkKernels(ctx, cluster))
	} else {
		checks = slices.Concat(checks, checkInstallers(ctx, cluster), checkNodes(ctx, cluster))
	}
	report := Report{Checks: checks}
	report.Healthy = !report.Has(Failed) && !report.Has(Unknown)
	return report, nil
}

// checkName is the name of a check, such as "webhooks".
type checkName string

func (s checkName) result(status Status, message, remedy string) Check {
	return Check{Name: string(s), Status: status, Message: message, Remedy: remedy}
}

func (s checkName) unknown(err error) Check {
	remedy := "Try again."
	if _, forbidden := errors.AsType[*client.MissingRightError](err); forbidden {
		remedy = "Ask for that right, or have an administrator run this command."
	}
	return s.result(Unknown, "not checked: "+err.Error(), remedy)
}

// chartSelector selects the objects that the chart installs, for any release in any namespace.
const chartSelector = "app.kubernetes.io/name=gatehouse"

const reinstall = "Install the chart, or upgrade the release to restore what is missing."

func list[T any](ctx context.Context, cluster *client.Client, resource schema.GroupVersionResource, selector string) ([]T, error) {
	var found struct {
		Items []T `json:"items"`
	}
	err := cluster.List(ctx, resource, selector, &found)
	return found.Items, err
}

func describePodsCommand(workload metav1.ObjectMeta, selector *metav1.LabelSelector) string {
	return fmt.Sprintf("kubectl describe pods -n %s -l %s", workload.Namespace, metav1.FormatLabelSelector(selector))
}
