//go:build linux

package manager_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/s3store"
	"gatehouse.dev/gatehouse/internal/s3store/s3test"
)

var _ = Describe("The default store", Ordered, ContinueOnFailure, func() {
	var server *s3test.Server
	var keys string
	setKey := func(name, value string) {
		Expect(os.WriteFile(filepath.Join(keys, name), []byte(value), 0o600)).To(Succeed())
	}
	upload := func(a *agent, content []byte) (*v1alpha1.StoredOutputs, error) {
		return gatewayrpc.DefaultStore{Client: a.Client}.Upload(ctx, func(w io.Writer) error { _, err := w.Write(content); return err })
	}
	finish := func(a *agent, stored *v1alpha1.StoredOutputs) {
		Expect(a.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunSucceeded, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonCompleted}, Stored: stored})).To(Succeed())
	}
	store := func(a *agent, content []byte) *v1alpha1.StoredOutputs {
		stored, err := upload(a, content)
		Expect(err).To(Succeed())
		finish(a, stored)
		return stored
	}
	// read does what cp and logs do.
	read := func(run *v1alpha1.AgentRun, access gatehouse.S3Access) ([]byte, error) {
		flags := genericclioptions.NewConfigFlags(false)
		flags.KubeConfig = &kubectlCommand[slices.Index(kubectlCommand, "--kubeconfig")+1]
		config, err := flags.ToRESTConfig()
		Expect(err).To(Succeed())
		plugin, err := gatehouse.New(config, run.Namespace)
		Expect(err).To(Succeed())
		plugin.S3 = access
		plugin.S3.Direct = true
		archive, err := plugin.Archive(ctx, fetch(run))
		if err != nil {
			return nil, err
		}
		defer func() { _ = archive.Close() }()
		return io.ReadAll(archive)
	}
	linkOf := func(run *v1alpha1.AgentRun) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: named(owned.Name(run, s3spec.LinkSuffix))}
	}

	BeforeAll(func() {
		server, keys = s3test.Start(), GinkgoT().TempDir()
		var charted manager.Options
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		charted.Bind(flags)
		values := "archives.s3.bucket=runs,archives.s3.prefix=all/agents,archives.s3.secretName=s3,archives.s3.endpoint=" + server.TLSURL
		Expect(flags.Parse(renderMonitoringWith(values).Deployment.Spec.Template.Spec.Containers[0].Args)).To(Succeed())
		Expect(charted.ActiveRuns.ArchiveBytes).To(BeEquivalentTo(768 << 20))
		charted.DefaultStore.KeysDir = keys
		restartWith(func(o *manager.Options) { o.DefaultStore, o.ActiveRuns.ArchiveBytes = charted.DefaultStore, 1 })
		DeferCleanup(func() { ctx = context.Background() }) // The last spec's has ended by then.
	})
	BeforeEach(func() {
		setKey(v1alpha1.S3AccessKeyIDKey, s3test.ReaderAndWriter)
		setKey(v1alpha1.S3SecretAccessKeyKey, s3test.SecretKey)
		setKey(v1alpha1.AuthorityKey, server.Authority)
	})

	It("serves an archive to a follow-up", func() {
		store(startRun("first"), noise(1000))
		a := newAgent(createRun("second", "continueFrom: {run: first}"))
		Expect(a.Start(ctx, gatewayrpc.Start{Sandbox: v1alpha1.SandboxBubblewrap, Features: []string{gatewayrpc.FeatureContinue}})).To(Succeed())
		var content strings.Builder
		Expect(a.EarlierArchive(ctx, gatewayrpc.EarlierArchive{}, &content)).To(Succeed())
		Expect(content.String()).To(Equal(string(noise(1000))))
	})

	It("takes an archive of any size from a pod that has no keys, and the plugin reads it with none", func() {
		a := startRun("large")
		Expect(a.sync("").DefaultStore).To(BeTrue())
		Eventually(gatewayrpc.DefaultStore{Client: a.Client}.Probe).WithArguments(ctx).Should(Succeed()) // A new server may hold a write up.
		content := make([]byte, s3store.PartSize+1)
		_, _ = rand.Read(content) // It never fails.
		stored := store(a, content)
		Expect(stored.S3.Key).To(Equal("all/agents/" + namespace + "/large-" + string(a.run.UID) + ".tar.gz"))
		for _, access := range []gatehouse.S3Access{{}, {Endpoint: server.URL}} {
			Expect(read(a.run, access)).To(Satisfy(func(got []byte) bool { return bytes.Equal(got, content) }))
		}
		Expect(fetch(linkOf(a.run)).Data).NotTo(ContainElement(ContainSubstring(s3test.SecretKey)))
	})

	It("holds a snapshot that the plugin reads, until the last archive overwrites it", func() {
		a := startRun("waiting")
		snapshot, err := upload(a, []byte("so far"))
		Expect(err).To(Succeed())
		Expect(a.Snapshot(ctx, gatewayrpc.Snapshot{Stored: snapshot})).To(Succeed())
		Expect(fetch(a.run).Status.Outputs.IsSnapshot()).To(BeTrue())
		Expect(read(a.run, gatehouse.S3Access{})).To(BeEquivalentTo("so far"))

		Expect(store(a, []byte("all the work")).S3).To(Equal(snapshot.S3))
		Expect(read(a.run, gatehouse.S3Access{})).To(BeEquivalentTo("all the work"))
	})

	It("gives one namespace nothing of another's", func() {
		victim := store(startRun("run"), []byte("private"))
		namespace = newNamespace()
		a := startRun("run")
		own, err := upload(a, []byte("mine"))
		Expect(err).To(Succeed())
		finish(a, victim)
		Expect(read(a.run, gatehouse.S3Access{})).Error().To(failWith("digest"))

		altered := strings.Replace(fetch(linkOf(a.run)).Data[s3spec.LinkURLKey], own.S3.Key, victim.S3.Key, 1)
		Expect(altered).To(ContainSubstring(victim.S3.Key))
		Expect(patch(admin, linkOf(a.run), "data: {url: '"+altered+"'}")).To(Succeed())
		Expect(read(a.run, gatehouse.S3Access{})).Error().To(failWith("refuses the run's link"))
		Expect(server.Get(victim.S3.Key)).To(BeEquivalentTo("private"))
	})

	It("stores nothing of an archive that breaks off, or from an agent whose run has ended", func() {
		a, broken := startRun("broken"), errors.New("the toolbox is gone")
		stored, err := upload(a, []byte("whole"))
		Expect(err).To(Succeed())
		Expect(gatewayrpc.DefaultStore{Client: a.Client}.Upload(ctx, func(w io.Writer) error {
			_, _ = io.WriteString(w, "half")
			return broken
		})).Error().To(MatchError(broken))
		finish(a, stored)
		Expect(upload(a, []byte("late"))).Error().To(beRefusedWith(gatewayrpc.StatusDismissed, ""))
		Expect(read(a.run, gatehouse.S3Access{})).To(BeEquivalentTo("whole"))
	})

	It("says what is wrong with it, as something to wait for", func() {
		a, mendable := startRun("waits"), BeAssignableToTypeOf(gatewayrpc.StoreError{})
		server.Drop(func(r *http.Request) bool { return r.Method == http.MethodPut })
		Expect(upload(a, []byte("a"))).Error().To(And(mendable, failWith("the bucket runs")))
		Expect(os.Remove(filepath.Join(keys, v1alpha1.S3AccessKeyIDKey))).To(Succeed())
		Expect(gatewayrpc.DefaultStore{Client: a.Client}.Probe(ctx)).To(And(mendable, failWith("AWS_ACCESS_KEY_ID", "the Secret s3 of the chart's archives.s3")))
	})

	It("is left alone by a run that names its own", func() {
		a := startRun("own", "outputs: {s3: {endpoint: 'https://s3.example.com', bucket: runs, secretRef: {name: s3}}}")
		Expect(a.sync("").DefaultStore).To(BeFalse())
		Expect(upload(a, []byte("a"))).Error().To(failWith("no default store"))
	})

	It("may refuse path style", func() {
		server.Refuse(http.StatusBadRequest, "PathStyleRequestNotAllowed", s3test.InPathStyle)
		restartWith(func(o *manager.Options) {
			spec := o.DefaultStore.Spec
			spec.Endpoint, spec.Region = "http://"+s3test.Domain, "us-east-1"
			o.DefaultStore, o.Pods.Outbound.Proxy = &archivestore.S3{Spec: spec, KeysDir: keys}, server.URL
		})
		a := startRun("hosted")
		Expect(gatewayrpc.DefaultStore{Client: a.Client}.Probe(ctx)).To(Succeed())
		store(a, []byte("work"))
		Expect(read(a.run, gatehouse.S3Access{Endpoint: server.URL})).To(BeEquivalentTo("work"))
	})

	It("has its links renewed by a new leader", func() {
		a := startRun("renewed")
		store(a, []byte("kept"))
		primary.stop()
		Expect(patch(admin, linkOf(a.run), "data: {url: expired}")).To(Succeed())
		primary.start()
		awaitWebhooks()
		Eventually(read).WithArguments(a.run, gatehouse.S3Access{}).Should(BeEquivalentTo("kept"))
		expectDebugLine("archivelink", `"name":"renewed"`)
	})
})
