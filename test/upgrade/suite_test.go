// Package upgrade_test installs an old release on the local cluster, leaves runs in every state, upgrades to
// this checkout, and checks that the runs can be read and go on. Start it with make test-upgrade.
package upgrade_test

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	root            = "../../"
	namespace       = "upgrade"
	systemNamespace = "gatehouse-system"
	// newTag is the tag that hack/images.sh gives to this checkout's images.
	newTag = "dev"
)

var (
	oldRelease = flag.String("old-release", "", "the `directory` in which hack/test-upgrade.sh built the old release")
	oldTag     = flag.String("old-tag", "", "the `tag` of the old release's images")
)

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(5 * time.Minute)
	SetDefaultEventuallyPollingInterval(time.Second)
	RunSpecs(t, "Upgrade")
}

// logClusterOnFailure saves what is needed to understand a failure, as the cluster is deleted afterwards.
func logClusterOnFailure() {
	if !CurrentSpecReport().Failed() {
		return
	}
	for _, args := range [][]string{
		{"get", "gatehouse,pods,events"},
		{"logs", "-l", "gatehouse.dev/run", "--all-containers", "--prefix", "--tail=20"},
		{"logs", "-n", systemNamespace, "-l", "app.kubernetes.io/component=manager", "--tail=30"},
	} {
		out, _ := kubectlCommand(args...).CombinedOutput()
		GinkgoWriter.Println(string(out))
	}
}

func command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+root+".cluster/kubeconfig")
	return cmd
}

// output runs a command that must succeed, and returns its standard output.
func output(cmd *exec.Cmd) string {
	GinkgoHelper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%s: %s%s", cmd, out, &stderr)
	return string(out)
}

func kubectlCommand(args ...string) *exec.Cmd {
	return command(root+".cluster/bin/kubectl", append([]string{"-n", namespace}, args...)...)
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return output(kubectlCommand(args...))
}

func get[T any](args ...string) (object T) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(kubectl(append([]string{"get", "-o", "json"}, args...)...)), &object)).To(Succeed())
	return object
}

// deploy runs helm with the images of a tag, and waits until both managers run that tag and no other is left.
func deploy(tag string, helmArgs ...string) {
	GinkgoHelper()
	manager := "gatehouse.local/manager:" + tag
	helmArgs = append(helmArgs, "--namespace", systemNamespace, "--set", "manager.image="+manager, "--set", "agent.image="+agentImage(tag))
	output(command(root+"hack/tool.sh", append([]string{"helm"}, helmArgs...)...))
	Eventually(func() []string {
		return strings.Fields(kubectl("get", "pods", "-n", systemNamespace, "-l", "app.kubernetes.io/component=manager",
			"-o", "jsonpath={range .items[*]}{.spec.containers[0].image},{.status.containerStatuses[0].ready} {end}"))
	}).Should(ConsistOf(manager+",true", manager+",true"))
}

func agentImage(tag string) string { return "gatehouse.local/agent:" + tag }

// plugin is the path of a release's kubectl-gatehouse.
type plugin string

const newPlugin plugin = root + "bin/kubectl-gatehouse"

func (p plugin) run(args ...string) string {
	GinkgoHelper()
	return output(command(string(p), append(args, "-n", namespace)...))
}

// files copies out the outputs of a run or a batch, and returns their contents by path.
func (p plugin) files(source string) map[string]string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	p.run("cp", source, dir)
	files := map[string]string{}
	Expect(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(os.DirFS(dir), path)
		files[path] = string(content)
		return err
	})).To(Succeed())
	return files
}
