package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var secretName = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`)

type installer struct {
	from, registry, name, namespace, kubeconfig, context string
	platform, pullSecret                                 string
	plainHTTP, print                                     bool
}

// newInstaller returns the command that pushes a release's images and installs its chart.
func newInstaller() *cobra.Command {
	var i installer
	cmd := &cobra.Command{
		Use:   "install.sh --registry HOST/PATH [flags] [-- HELM_FLAG...]",
		Short: "Push Gatehouse's images to your registry, and install or upgrade it in your cluster",
		Example: "  ./install.sh --registry registry.example.com/gatehouse\n" +
			"  ./install.sh --registry registry.example.com/gatehouse -n agents -- --set 'namespaces={team-a}'\n" +
			"  ./install.sh --registry registry.example.com/gatehouse --print >gatehouse.yaml",
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          i.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&i.registry, "registry", "", "where to push the images, as `HOST/PATH`; the nodes must be able to pull from it")
	flags.BoolVar(&i.plainHTTP, "plain-http", false, "allow a registry without TLS")
	flags.BoolVar(&i.print, "print", false, "push, then print install.yaml with the pushed images; needs no Helm and no cluster")
	flags.StringVar(&i.from, "from", ".", "the release's `folder`")
	flags.StringVar(&i.name, "release", "gatehouse", "the `name` of the Helm release")
	flags.StringVarP(&i.namespace, "namespace", "n", "gatehouse-system", "the manager's namespace, which is created if need be")
	flags.StringVar(&i.platform, "platform", "", "use the chart's values for the platform of this `name`: gke-autopilot or openshift")
	flags.StringVar(&i.pullSecret, "pull-secret", "", "the `name` of a Secret, in the manager's namespace and in each that has runs, with which to pull the images")
	flags.StringVar(&i.kubeconfig, "kubeconfig", "", "the kubeconfig `file`, in place of the usual one")
	flags.StringVar(&i.context, "context", "", "the kubeconfig's context, in place of the current one")
	return cmd
}

func (i *installer) run(cmd *cobra.Command, helmFlags []string) error {
	if err := i.checkUsage(cmd, helmFlags); err != nil {
		return err
	}
	registry, err := parseRegistry(i.registry, i.plainHTTP)
	if err != nil {
		return err
	}
	release, err := openRelease(i.from)
	if err != nil {
		return err
	}
	if i.print {
		return i.printManifest(cmd, release, registry)
	}
	return i.install(cmd, release, registry, helmFlags)
}

func (i *installer) checkUsage(cmd *cobra.Command, helmFlags []string) error {
	forHelm := slices.ContainsFunc([]string{"release", "namespace", "platform", "pull-secret", "kubeconfig", "context"}, cmd.Flags().Changed)
	switch {
	case len(helmFlags) > 0 && cmd.ArgsLenAtDash() != 0:
		return fmt.Errorf("%q is not a flag; name the registry with --registry, and put Helm's flags after --", helmFlags[0])
	case i.registry == "":
		return errors.New("name a registry that you can push to: --registry registry.example.com/gatehouse")
	case i.print && (forHelm || len(helmFlags) > 0):
		return errors.New("--print uses no cluster, and has the default names and values; for others, give the pushed images to helm template")
	case i.pullSecret != "" && !secretName.MatchString(i.pullSecret):
		return fmt.Errorf(`--pull-secret is %q; give the name of a Secret, in lower-case letters, digits, "-" and "."`, i.pullSecret)
	}
	return nil
}

func (i *installer) printManifest(cmd *cobra.Command, release *releaseDir, registry destination) error {
	pushed, err := i.pushAll(cmd, release, registry)
	if err != nil {
		return err
	}
	manifest, err := release.manifest(pushed)
	if err != nil {
		return err
	}
	_, err = io.WriteString(cmd.OutOrStdout(), manifest)
	return err
}

func (i *installer) install(cmd *cobra.Command, release *releaseDir, registry destination, helmFlags []string) error {
	chart, err := release.chart()
	if err != nil {
		return err
	}
	// Without the earlier values, an upgrade would widen a release to all namespaces.
	args := []string{"upgrade", "--install", i.name, chart, "--create-namespace", "--wait", "--reset-then-reuse-values"}
	if i.platform != "" {
		dir, err := os.MkdirTemp("", "gatehouse-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		values, err := extractValues(chart, i.platform, dir)
		if err != nil {
			return err
		}
		args = append(args, "--values", values)
	}
	if i.pullSecret != "" {
		args = append(args, "--set-string", "manager.imagePullSecrets[0].name="+i.pullSecret)
	}
	if err := i.checkCluster(helmFlags); err != nil {
		return err
	}
	pushed, err := i.pushAll(cmd, release, registry)
	if err != nil {
		return err
	}
	for _, image := range imageNames {
		args = append(args, "--set-string", image+".image="+pushed[image])
	}
	cmd.PrintErrf("Installing Gatehouse %s as the release %s in the namespace %s\n", release.version, i.name, i.namespace)
	helm := i.helm(append(args, helmFlags...)...)
	helm.Stdin, helm.Stdout, helm.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if err := helm.Run(); err != nil {
		return fmt.Errorf("the images are pushed, but Helm failed (%w). Mend what it says and run this again.\n"+
			"If it waited in vain, see: kubectl get pods,events -n %s\n"+
			"On GKE Autopilot, give --platform gke-autopilot.\n"+
			`The nodes must be able to pull from %s, and the namespace must allow Pod Security "privileged"`, err, i.namespace, i.registry)
	}
	return nil
}

// checkCluster finds a missing Helm or cluster before anything is pushed.
func (i *installer) checkCluster(helmFlags []string) error {
	if at := slices.IndexFunc(helmFlags, selectsTarget); at >= 0 {
		return fmt.Errorf("%s comes after --; choose the cluster and the namespace before it, with --kubeconfig, --context and --namespace", helmFlags[at])
	}
	said, err := i.helm("list", "--short").CombinedOutput()
	if errors.As(err, new(*exec.ExitError)) {
		return fmt.Errorf("the cluster cannot be used; check your kubeconfig, or give --kubeconfig or --context. Helm says: %s", strings.TrimSpace(string(said)))
	}
	if err != nil {
		return fmt.Errorf("installing needs Helm 3.14 or later, on the PATH or in HELM; or use --print, and apply that with kubectl: %w", err)
	}
	return nil
}

func selectsTarget(helmFlag string) bool {
	name, _, _ := strings.Cut(helmFlag, "=")
	return slices.Contains([]string{"--kubeconfig", "--kube-context", "--namespace", "-n"}, name)
}

func (i *installer) helm(args ...string) *exec.Cmd {
	target := []string{"--namespace", i.namespace}
	if i.kubeconfig != "" {
		target = append(target, "--kubeconfig", i.kubeconfig)
	}
	if i.context != "" {
		target = append(target, "--kube-context", i.context)
	}
	// No context: Helm gets the terminal's interrupt itself, and killing it would leave the release locked.
	return exec.Command(cmp.Or(os.Getenv("HELM"), "helm"), append(target, args...)...)
}

func (i *installer) pushAll(cmd *cobra.Command, release *releaseDir, registry destination) (map[string]string, error) {
	pushed := map[string]string{}
	for _, image := range imageNames {
		reference, err := release.push(cmd.Context(), image, registry)
		if err != nil {
			return nil, err
		}
		cmd.PrintErrln("Pushed", reference)
		pushed[image] = reference
	}
	cmd.PrintErr(i.pullAdvice(cmd.Context(), registry, pushed["agent"]))
	return pushed, nil
}
