package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

const platformCheck checkName = "platform"

// platform is a kind of cluster that needs a values file from the chart's folder "platforms".
type platform struct {
	name, file string
	hasNode    func(corev1.Node) bool
	// missing says which of the file's settings a release lacks, or returns "".
	missing func(release) string
}

var platforms = []platform{{
	name: "OpenShift", file: "openshift",
	hasNode: func(node corev1.Node) bool { return node.Labels["node.openshift.io/os_id"] != "" },
	missing: func(r release) string {
		if r.scc == "" {
			return "has no SecurityContextConstraints for its pods"
		}
		return ""
	},
}, {
	name: "GKE Autopilot", file: "gke-autopilot",
	hasNode: func(node corev1.Node) bool {
		return strings.HasPrefix(node.Name, "gk3-") && strings.Contains(node.Status.NodeInfo.KubeletVersion, "-gke.")
	},
	missing: func(r release) string {
		switch {
		case !r.landlockOnly:
			return "needs to prepare and label nodes, which Autopilot forbids"
		case !r.toolbox.Requests.StorageEphemeral().Equal(*r.toolbox.Limits.StorageEphemeral()):
			return "requests less storage for tools than their limit, which Autopilot cuts to the request"
		default:
			return ""
		}
	},
}}

// checkPlatform recognises, by its nodes, a platform that needs settings. It returns no check for any other.
func checkPlatform(ctx context.Context, cluster *client.Client, releases []release) (checks []Check) {
	all, err := listLinuxNodes(ctx, cluster)
	if err != nil {
		return []Check{platformCheck.unknown(err)}
	}
	for _, p := range platforms {
		if slices.ContainsFunc(all, p.hasNode) {
			checks = append(checks, p.check(releases))
		}
	}
	if slices.ContainsFunc(all, isBottlerocket) {
		checks = append(checks, checkBottlerocket(all))
	}
	return checks
}

func listLinuxNodes(ctx context.Context, cluster *client.Client) ([]corev1.Node, error) {
	return list[corev1.Node](ctx, cluster, corev1.SchemeGroupVersion.WithResource("nodes"), corev1.LabelOSStable+"=linux")
}

func (p platform) check(releases []release) Check {
	remedy := fmt.Sprintf("Install or upgrade with the chart's values file platforms/%[1]s.yaml, which install.sh takes as --platform %[1]s.", p.file)
	if len(releases) == 0 {
		return platformCheck.result(Failed, "this is "+p.name+", and it has no release", remedy)
	}
	for _, r := range releases {
		if missing := p.missing(r); missing != "" {
			return platformCheck.result(Failed, fmt.Sprintf("this is %s, and %s %s", p.name, r, missing), remedy)
		}
	}
	return platformCheck.result(OK, "this is "+p.name+", and its settings are in force", "")
}

func isBottlerocket(node corev1.Node) bool {
	return strings.HasPrefix(node.Status.NodeInfo.OSImage, "Bottlerocket")
}

func checkBottlerocket(all []corev1.Node) Check {
	for _, node := range all {
		record := nodes.Read(&node)
		if isBottlerocket(node) && record.Bubblewrap().Outcome == nodes.Failed {
			return platformCheck.result(Warning, "bubblewrap has failed on "+node.Name+", which runs Bottlerocket",
				`Bottlerocket turns user namespaces off. In the nodes' user data, put "user.max_user_namespaces" = "16384" under [settings.kernel.sysctl].`)
		}
	}
	return platformCheck.result(OK, "bubblewrap has failed on no node that runs Bottlerocket", "")
}

// landlockKernel is the first Linux whose Landlock has all that the sandbox needs.
var landlockKernel = version.MajorMinor(6, 12)

// checkKernels takes the place of checkNodes where nodes are not proved.
func checkKernels(ctx context.Context, cluster *client.Client) Check {
	const sandboxes checkName = "sandboxes"
	all, err := listLinuxNodes(ctx, cluster)
	if err != nil {
		return sandboxes.unknown(err)
	}
	recent := 0
	for _, node := range all {
		if kernel, err := version.ParseGeneric(node.Status.NodeInfo.KernelVersion); err == nil && kernel.AtLeast(landlockKernel) {
			recent++
		}
	}
	message := fmt.Sprintf("runs use only Landlock, and nodes are not proved; of %d Linux nodes, %d have Linux %s or later", len(all), recent, landlockKernel)
	const remedy = "Upgrade the other nodes. A run that comes to one fails as SandboxUnavailable."
	switch {
	case recent == 0:
		return sandboxes.result(Failed, message, remedy)
	case recent < len(all):
		return sandboxes.result(Warning, message, remedy)
	default:
		return sandboxes.result(OK, message, "")
	}
}
