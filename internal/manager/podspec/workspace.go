package podspec

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// parentsDir holds the mounts that makeParents adds. Nothing reads them.
const parentsDir = "/run/gatehouse-parents"

// addConfigMaps gives the agent the ConfigMaps that it copies into the workspace.
func addConfigMaps(spec *corev1.PodSpec, agent *corev1.Container, sources []v1alpha1.ConfigMapSource) {
	for i, source := range sources {
		name := fmt.Sprintf("configmap-%d", i)
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: source.Name}},
		}})
		agent.VolumeMounts = append(agent.VolumeMounts, corev1.VolumeMount{
			Name: name, MountPath: path.Join(podlayout.ConfigMapsDir, strconv.Itoa(i)), ReadOnly: true,
		})
	}
}

// addClaims mounts the run's volumes in the toolbox's workspace.
func addClaims(spec *corev1.PodSpec, toolbox *corev1.Container, sources []v1alpha1.VolumeSource) {
	// A pod that names a claim twice never starts, so mounts of one claim share a volume.
	claims := map[string]*corev1.PersistentVolumeClaimVolumeSource{}
	for _, source := range sources {
		first := slices.IndexFunc(sources, func(other v1alpha1.VolumeSource) bool { return other.ClaimName == source.ClaimName })
		name := fmt.Sprintf("claim-%d", first)
		if claims[name] == nil {
			claims[name] = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: source.ClaimName, ReadOnly: true}
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claims[name]}})
		}
		if !source.ReadOnly {
			claims[name].ReadOnly = false
		}
		mount := corev1.VolumeMount{Name: name, MountPath: path.Join(workspace.Root, source.Path), ReadOnly: source.ReadOnly}
		if source.SubPath != "" {
			mount.SubPath = path.Clean(source.SubPath)
		}
		toolbox.VolumeMounts = append(toolbox.VolumeMounts, mount)
	}
	makeParents(toolbox, sources)
}

// makeParents mounts each parent directory of a mount point as a subPath, so that the kubelet creates it with the
// workspace's mode. The container runtime would make the directory writable only by root.
func makeParents(toolbox *corev1.Container, sources []v1alpha1.VolumeSource) {
	var parents []string
	for _, source := range sources {
		for dir := path.Dir(path.Clean(source.Path)); dir != "." && dir != "/"; dir = path.Dir(dir) {
			parents = append(parents, dir)
		}
	}
	slices.Sort(parents)
	for i, dir := range slices.Compact(parents) {
		toolbox.VolumeMounts = append(toolbox.VolumeMounts, corev1.VolumeMount{
			Name: workspaceVolume, SubPath: dir, MountPath: path.Join(parentsDir, strconv.Itoa(i)), ReadOnly: true,
		})
	}
}

// git returns a second toolbox container, always from the agent image, in which the agent clones the repository and
// makes the patch. The container is idle in between, so it gets the agent's small requests.
func (c Config) git(tools *v1alpha1.Toolbox, sandbox nodes.Sandbox) corev1.Container {
	git := c.toolbox(&v1alpha1.Toolbox{RunAsUser: tools.RunAsUser}, sandbox)
	git.Name, git.Args = GitContainer, append(git.Args, "-socket="+podlayout.GitSocket)
	git.Resources = *c.AgentResources.DeepCopy()
	if memory, limited := withOverrides(c.ToolboxResources, tools.Resources).Limits[corev1.ResourceMemory]; limited && memory.Cmp(*git.Resources.Limits.Memory()) > 0 {
		git.Resources.Limits = merged(git.Resources.Limits, corev1.ResourceList{corev1.ResourceMemory: memory})
	}
	for i := range git.VolumeMounts {
		switch mount := &git.VolumeMounts[i]; mount.Name {
		case workspaceVolume:
			mount.MountPath = path.Join(workspace.Root, podlayout.GitTree)
		case scratchVolume, tmpVolume:
			mount.Name = GitContainer + "-" + mount.Name
		}
	}
	git.VolumeMounts = append(git.VolumeMounts, corev1.VolumeMount{Name: gitVolume, MountPath: path.Join(workspace.Root, podlayout.GitBase)})
	return git
}
