//go:build linux

package sandbox_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("The probe", func() {
	DescribeTable("passes",
		func(ctx context.Context, config sandbox.Config) {
			f := newFixtureWith(config, nil)
			Expect(f.Probe(ctx)).To(Succeed())
			Expect(sandboxtest.Read(f.dir)).To(BeEmpty())
		},
		Entry("under bubblewrap", sandbox.Config{}),
		Entry("when another program starts bubblewrap", sandbox.Config{Bwrap: []string{"/usr/bin/nice", "-n1", "/usr/bin/bwrap"}}),
		Entry("under Landlock", sandbox.Config{Backend: sandbox.Landlock}),
	)

	fake := func(script string) sandbox.Config {
		return sandbox.Config{Bwrap: []string{"/bin/bash", "-c", script, "bwrap"}}
	}
	failing := func(message string) sandbox.Config { return fake("echo 'bwrap: " + message + "' >&2; exit 1") }

	DescribeTable("gives cause and remedy",
		func(ctx context.Context, config sandbox.Config, want string) {
			Expect(newFixtureWith(config, nil).Probe(ctx)).To(MatchError(MatchRegexp(want)))
		},
		Entry("for an unknown backend", sandbox.Config{Backend: "None"}, "no backend.*choose"),
		Entry("without bubblewrap", sandbox.Config{Bwrap: []string{"missing"}}, "not found.*image that has bubblewrap"),
		Entry("under the default seccomp profile", failing("No permissions to create new namespace"), `seccomp profile.*\[Landlock\]`),
		Entry("under AppArmor", failing("Failed to make / slave: Permission denied"), `slave.*AppArmor.*\[Landlock\]`),
		Entry("under a profile that denies userns", failing("Creating new namespace failed: Permission denied"), `AppArmor.*grants userns.*\[Landlock\]`),
		Entry("on Ubuntu", failing("setting up uid map: Permission denied"), `grants userns.*\[Landlock\]`),
		Entry("on Ubuntu, later", failing("loopback: Failed RTM_NEWADDR: Operation not permitted"), `grants userns.*\[Landlock\]`),
		Entry("on Bottlerocket", failing("Creating new namespace failed: No space left on device"), `max_user_namespaces.*\[Landlock\]`),
		Entry("under gVisor", failing("loopback: Failed RTM_NEWADDR: No child processes"), "gVisor.*RuntimeClass$"),
		Entry("when it runs unconfined", fake(`
			mapfile -d '' options <&"$2"
			for i in "${!options[@]}"; do
				case ${options[i]} in
				--ro-bind-fd) cd "/proc/self/fd/${options[i+1]}" ;;
				--json-status-fd) status=${options[i+1]} ;;
				--block-fd) gate=${options[i+1]} ;;
				esac
			done
			{ read -ru "$gate"; "${@:4}"; echo '{"exit-code": 0}' >&"$status"; } &
			echo "{\"child-pid\": $!}" >&"$status"
			wait`),
			"could write to the workspace, change a mode.*hidden file.*toolbox's files.*network.*unix socket.*abstract socket.*user namespace, signal the toolbox"),
	)
})
