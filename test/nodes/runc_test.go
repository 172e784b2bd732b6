//go:build linux

package nodes_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	moby "github.com/moby/profiles/seccomp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/onsi/gomega/types"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
)

// This file does for one container what the kubelet and containerd would do, in a tenth of their time.

const (
	runtimeDefaultProfile = "cri-containerd.apparmor.d"
	seccompDir            = "/var/lib/kubelet/seccomp"
)

// container is a pod's container, running under runc until the spec ends.
type container struct {
	*gexec.Session
	// mounts holds the guest's path for each of the container's mount paths.
	mounts map[string]string
}

// start starts a container of a pod. The pod's network is the guest's.
func start(pod *corev1.PodSpec, c corev1.Container, changes ...func(*specs.Spec)) container {
	GinkgoHelper()
	bundle := GinkgoT().TempDir()
	id := path.Base(bundle)
	spec, started := baseSpec(id, c), container{mounts: map[string]string{}}
	applySecurity(spec, *pod.DeepCopy(), *c.SecurityContext)
	for _, mount := range c.VolumeMounts {
		source := volumeDir(pod, mount.Name, bundle)
		started.mounts[mount.MountPath] = source
		options := []string{"rbind", "rprivate", map[bool]string{true: "ro", false: "rw"}[mount.ReadOnly]}
		spec.Mounts = append(spec.Mounts, specs.Mount{Destination: mount.MountPath, Type: "bind", Source: source, Options: options})
	}
	for _, change := range changes {
		change(spec)
	}
	write(bundle+"/config.json", string(must(json.Marshal(spec))))
	started.Session = must(gexec.Start(exec.Command("runc", "run", "--bundle", bundle, id), nil, nil))
	DeferCleanup(func() {
		if started.ExitCode() == -1 {
			execute("runc", "kill", id, "KILL")
		}
		GinkgoWriter.Printf("%s: %s\n", c.Name, strings.TrimSpace(started.wait().Output))
	})
	return started
}

// outcome is how a container ended.
type outcome struct {
	Status int
	Output string
}

func (c container) wait() outcome {
	GinkgoHelper()
	Eventually(c.Exited).Should(BeClosed())
	return outcome{c.ExitCode(), string(c.Out.Contents()) + string(c.Err.Contents())}
}

// succeed and failWith match an outcome. Unlike HaveField, they show all of it when they fail.
var succeed = Satisfy(func(o outcome) bool { return o.Status == 0 })

func failWith(pattern string) types.GomegaMatcher {
	return And(Not(succeed), HaveField("Output", MatchRegexp(pattern)))
}

func baseSpec(id string, c corev1.Container) *specs.Spec {
	image, _, _ := strings.Cut(path.Base(c.Image), ":")
	command := c.Command
	if command == nil {
		command = []string{"/" + image} // the entrypoint
	}
	memory := c.Resources.Limits.Memory().Value()
	mount := func(kind, target, options string) specs.Mount {
		return specs.Mount{Destination: target, Type: kind, Source: kind, Options: strings.Split(options, ",")}
	}
	return &specs.Spec{
		Version: specs.Version, Hostname: id, Root: &specs.Root{Path: "/images/" + image},
		Process: &specs.Process{Args: slices.Concat(command, c.Args), Cwd: "/", Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/home/agent"}},
		Mounts: []specs.Mount{
			mount("proc", "/proc", "nosuid,noexec,nodev"),
			mount("tmpfs", "/dev", "nosuid,mode=755"),
			mount("devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666"),
			mount("tmpfs", "/dev/shm", "nosuid,noexec,nodev,mode=1777"),
			mount("sysfs", "/sys", "nosuid,noexec,nodev,ro"),
			mount("cgroup", "/sys/fs/cgroup", "nosuid,noexec,nodev,ro"),
		},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}, {Type: specs.MountNamespace}, {Type: specs.CgroupNamespace},
			},
			MaskedPaths:   []string{"/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/timer_list", "/sys/firmware"},
			ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
			CgroupsPath:   "/" + id,
			// On cgroup v2, the kubelet has the kernel kill a whole container that runs out of memory.
			Resources: &specs.LinuxResources{Memory: &specs.LinuxMemory{Limit: &memory}, Unified: map[string]string{"memory.oom.group": "1"}},
		},
	}
}

// take returns a field's value, and clears the field.
func take[T any](field *T) (value T) {
	value, *field = *field, value
	return value
}

// applySecurity fails if a security context has a setting that it does not apply.
func applySecurity(spec *specs.Spec, pod corev1.PodSpec, own corev1.SecurityContext) {
	GinkgoHelper()
	shared := *cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{})
	process := spec.Process
	process.User.UID = uint32(*cmp.Or(take(&own.RunAsUser), take(&shared.RunAsUser)))
	process.User.GID = uint32(*cmp.Or(take(&own.RunAsGroup), take(&shared.RunAsGroup)))
	if *cmp.Or(take(&own.RunAsNonRoot), take(&shared.RunAsNonRoot), new(false)) {
		Expect(process.User.UID).NotTo(BeZero())
	}
	if group := take(&shared.FSGroup); group != nil {
		process.User.AdditionalGids, shared.FSGroupChangePolicy = []uint32{uint32(*group)}, nil
	}
	process.NoNewPrivileges = !*take(&own.AllowPrivilegeEscalation)
	spec.Root.Readonly = *take(&own.ReadOnlyRootFilesystem)

	capabilities := take(&own.Capabilities)
	Expect(capabilities.Drop).To(ConsistOf(corev1.Capability("ALL")))
	var added []string
	for _, name := range capabilities.Add {
		added = append(added, "CAP_"+string(name))
	}
	process.Capabilities = &specs.LinuxCapabilities{Bounding: added, Permitted: added, Effective: added}

	if seccomp := cmp.Or(take(&own.SeccompProfile), take(&shared.SeccompProfile)); seccomp.Type == corev1.SeccompProfileTypeLocalhost {
		Expect(json.Unmarshal([]byte(read(path.Join(seccompDir, *seccomp.LocalhostProfile))), &spec.Linux.Seccomp)).To(Succeed())
	} else {
		Expect(seccomp.Type).To(Equal(corev1.SeccompProfileTypeRuntimeDefault))
		spec.Linux.Seccomp = must(moby.GetDefaultProfile(spec))
	}

	switch profile := take(&own.AppArmorProfile); {
	case profile == nil && node.appArmor:
		process.ApparmorProfile = runtimeDefaultProfile
	case profile != nil && profile.Type != corev1.AppArmorProfileTypeUnconfined:
		process.ApparmorProfile = *profile.LocalhostProfile
	}

	shared.SELinuxOptions = nil // containerd ignores them on a node without SELinux

	Expect([]any{own, shared, pod.HostPID, pod.HostIPC, pod.HostUsers, pod.ShareProcessNamespace}).To(HaveEach(BeZero()))
}

// volumeDir returns the guest's directory for a pod's volume. It makes an emptyDir in bundle.
func volumeDir(pod *corev1.PodSpec, name, bundle string) string {
	GinkgoHelper()
	var volume corev1.Volume
	Expect(pod.Volumes).To(ContainElement(HaveField("Name", name), &volume))
	if host := volume.HostPath; host != nil {
		if *host.Type == corev1.HostPathDirectoryOrCreate {
			Expect(os.MkdirAll(host.Path, 0o755)).To(Succeed())
		}
		Expect(host.Path).To(BeADirectory())
		return host.Path
	}
	Expect(volume.EmptyDir).NotTo(BeNil())
	dir := path.Join(bundle, name)
	Expect(os.Mkdir(dir, 0)).To(Succeed())
	Expect(os.Chmod(dir, 0o777)).To(Succeed())
	return dir
}
