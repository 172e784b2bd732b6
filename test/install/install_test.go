package install_test

import (
	"os"
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	version  = "9.8.7-test.1"
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// The kinds with which a release takes part in the API server's admission.
	admission = "mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings"
)

var _ = Describe("A release, copied out of the checkout", Ordered, func() {
	var registry string

	BeforeAll(func() {
		Expect(user("kubectl get %s -o name", admission)).To(BeEmpty(), "first uninstall Gatehouse from the local cluster")
		built := GinkgoT().TempDir()
		inCheckout("make", "dist", "DIST="+built, "VERSION="+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
		Expect(os.CopyFS(home+"/dist", os.DirFS(built))).To(Succeed())
		registry = startRegistry()

		inCheckout("hack/images.sh", "scripted-model")
		DeferCleanup(handOverCRDs)
		user(`kubectl create namespace install-team
			kubectl label namespace install-team pod-security.kubernetes.io/enforce=restricted
			kubectl -n install-team create configmap scripts --from-file=%[1]q/test/install/testdata
			kubectl -n install-team apply -f %[1]q/hack/scriptedmodel/deployment.yaml`, checkout)
	})

	JustAfterEach(func() {
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Println(user("kubectl get pods,events --all-namespaces"))
		}
	})

	It("has its checksums, and a plugin of its version", func() {
		archive := "dist/plugin/kubectl-gatehouse_" + version + "_" + platform + ".tar.gz"
		user("cd dist; sha256sum --check --strict SHA256SUMS")
		user("tar -xzf %s -C bin kubectl-gatehouse", archive)
		Expect(user("tar -tzf dist/gatehouse-%s.tgz", version)).To(ContainSubstring("gatehouse/platforms/gke-autopilot.yaml"))
		Expect(user("kubectl gatehouse version")).To(Equal(version))
		Expect(os.ReadFile(home + "/dist/plugin/gatehouse.yaml")).To(And(
			ContainSubstring("version: v"+version), ContainSubstring(user("sha256sum %s", archive)[:64])))
		Expect(os.ReadFile(home + "/dist/sbom/agent_" + platform + ".cdx.json")).To(And(
			ContainSubstring("pkg:deb/debian/bubblewrap@"), ContainSubstring("pkg:golang/golang.org/x/sys@")))
		Expect(os.ReadFile(home+"/dist/sbom/manager_"+platform+".cdx.json")).To(ContainSubstring("pkg:golang/github.com/a-h/templ@"), "the console's modules")
	})

	It("holds no third-party harness", func() {
		Expect(os.ReadDir(home + "/dist/images")).To(HaveExactElements(HaveField("Name()", "agent.tar"), HaveField("Name()", "manager.tar")))
		// Of an image's blobs, only the layers are archives.
		files := inCheckout("sh", "-ec", `cd "$1"; find "$0"; for image in "$0"/images/*; do tar -xf "$image"; done
			for blob in blobs/*/*; do tar -tf "$blob" 2>/dev/null || true; done`, home+"/dist", GinkgoT().TempDir())
		Expect(files).To(And(ContainSubstring("usr/local/bin/gatehouse-agent"), MatchRegexp(`(?m)^console$`)))
		Expect(files).NotTo(MatchRegexp(`(?im)/(claude|codex)[^/]*$`))
	})

	It("prints a manifest that names the pushed images by digest", func() {
		Expect(user("dist/install.sh --registry %s/acme --print", registry)).To(And(
			HavePrefix("apiVersion: v1\nkind: Namespace\n"),
			ContainSubstring(`app.kubernetes.io/version: "%s"`, version),
			ContainSubstring("%s/acme/manager:%s@sha256:", registry, version),
			ContainSubstring("%s/acme/agent:%s@sha256:", registry, version),
			ContainSubstring("name: agentruns.gatehouse.dev\n  labels: {gatehouse.dev/keep: \"true\"}"), ContainSubstring("name: gatehouse-keep"),
			Not(ContainSubstring("gatehouse.local"))))
	})

	It("installs under another name, in another namespace, for a list of namespaces", func() {
		// An earlier release may have left its CRDs.
		user(`dist/install.sh --registry %s/acme --release agents -n install-system -- \
			--set 'namespaces={install-team}' --set manager.replicas=1 --take-ownership --force-conflicts --timeout 2m`, registry)
		Expect(user("kubectl -n install-system logs deployment/agents-gatehouse")).To(ContainSubstring(`"version":"%s"`, version))
	})

	It("runs an agent to its end, from the registry's image", func() {
		user(`kubectl -n install-team rollout status deployment/scripted-model --timeout 1m
			kubectl -n install-team apply -f %q/config/samples/secure-assistant.yaml
			kubectl gatehouse run -n install-team "Multiply" --name first --policy secure-assistant --detach \
				--model custom:multiply --base-url http://scripted-model:8080/v1
			kubectl -n install-team wait agentrun/first --for condition=Finished --timeout 2m`, checkout)
		Expect(user("kubectl -n install-team get agentrun first -o 'jsonpath={.status.phase} {.status.output}'")).To(
			MatchRegexp(`(?s)^Succeeded .*1722`))
		Expect(user("kubectl -n install-team get pods -l gatehouse.dev/run -o 'jsonpath={..spec.containers[0].image}'")).To(
			HavePrefix("%s/acme/agent:%s@sha256:", registry, version))
		// A short run can end before the kubelet has noticed that its containers started. Until then, it serves no log.
		Eventually(func() string {
			return user("kubectl -n install-team logs -l gatehouse.dev/run --tail -1 2>&1 || true")
		}, "1m", "200ms").Should(ContainSubstring(`"version":"%s"`, version))
	})

	It("keeps the user's resources when it is uninstalled, and leaves nothing in the API server's way", func() {
		user("helm uninstall agents -n install-system")
		Expect(user("kubectl get %s -o name", admission)).To(BeEmpty())
		Expect(user("kubectl -n install-team get gatehouse -o name")).To(And(
			ContainSubstring("agentrun.gatehouse.dev/first"), ContainSubstring("toolpolicy.gatehouse.dev/secure-assistant")))
		Expect(user("kubectl gatehouse logs -n install-team first")).To(ContainSubstring("1722"))
	})
})

// handOverCRDs gives the CRDs, which outlive a release, to the release that hack/deploy.sh installs.
func handOverCRDs() {
	user(`helm uninstall agents -n install-system --ignore-not-found
		kubectl delete namespace install-team install-system --ignore-not-found --wait=false
		crds=$(kubectl get crds -o name | sed -n '/\.gatehouse\.dev$/p')
		[ -z "$crds" ] || kubectl annotate $crds --overwrite meta.helm.sh/release-name=gatehouse meta.helm.sh/release-namespace=gatehouse-system`)
}
