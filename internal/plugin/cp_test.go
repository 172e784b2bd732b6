//go:build linux

package plugin_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/s3store"
	"gatehouse.dev/gatehouse/internal/s3store/s3test"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

const storedPatch = "+fixed\x1b[2J\n"

func journalSaying(prompt string) []journal.Entry {
	return []journal.Entry{
		{Version: journal.Version, Type: journal.Start, Text: prompt},
		{Version: journal.Version, Type: journal.End, Phase: string(v1alpha1.RunSucceeded), Time: time.Unix(1, 0)},
	}
}

// archiveOf returns an archive with files, given as name and content in turn.
func archiveOf(files ...string) []byte {
	GinkgoHelper()
	var packed bytes.Buffer
	Expect(archive.Write(&packed, func(w *tar.Writer) error {
		for i := 0; i < len(files); i += 2 {
			Expect(w.WriteHeader(&tar.Header{Name: files[i], Mode: 0o644, Size: int64(len(files[i+1]))})).To(Succeed())
			Expect(io.WriteString(w, files[i+1])).Error().To(Succeed())
		}
		return nil
	}, func() iter.Seq2[journal.Entry, error] { return journal.Of(journalSaying("from the archive")...) })).To(Succeed())
	return packed.Bytes()
}

var _ = Describe("What a run has stored", Ordered, ContinueOnFailure, func() {
	var (
		store *s3test.Server
		ended *v1alpha1.AgentRun
		// objects are what the API server lets the user get, by the last part of their paths.
		objects map[string]any
		api     *httptest.Server
	)
	usual := func() []byte {
		return archiveOf(archive.PatchName, storedPatch, "workspace/changes.patch", "planted", "workspace/out/a", "a")
	}
	plugin := func(args ...string) outcome { return run(append(args, "--server", api.URL)...) }
	inConfigMap := func(packed []byte) {
		objects["part"] = corev1.ConfigMap{BinaryData: map[string][]byte{v1alpha1.OutputPartKey: packed}}
		ended.Status.Outputs = &v1alpha1.StoredOutputs{ConfigMaps: []string{"part"}, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed))}
	}
	inS3 := func(packed []byte) {
		keys := map[string]string{v1alpha1.S3AccessKeyIDKey: s3test.Writer, v1alpha1.S3SecretAccessKeyKey: s3test.SecretKey}
		object, err := s3store.New(s3store.Config{
			Endpoint: store.URL, S3Object: v1alpha1.S3Object{Bucket: s3test.Bucket, Key: "r.tar.gz"},
			Secret: func(key string) (string, error) { return keys[key], nil },
		})
		Expect(err).To(Succeed())
		ended.Status.Outputs, err = object.Upload(context.Background(), func(w io.Writer) error { _, err := w.Write(packed); return err })
		Expect(err).To(Succeed())
		ended.Spec.Outputs = &v1alpha1.Outputs{S3: &v1alpha1.S3Store{Endpoint: store.URL, Bucket: s3test.Bucket, SecretRef: v1alpha1.SecretReference{Name: "s3"}}}
		objects["s3"] = corev1.Secret{Data: map[string][]byte{
			v1alpha1.S3AccessKeyIDKey: []byte(s3test.Reader + "\n"), v1alpha1.S3SecretAccessKeyKey: []byte(s3test.SecretKey),
			v1alpha1.AuthorityKey: []byte(store.Authority),
		}}
	}

	BeforeAll(func() { store = s3test.Start() })
	BeforeEach(func() {
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		GinkgoT().Setenv(v1alpha1.S3AccessKeyIDKey, s3test.Reader)
		GinkgoT().Setenv(v1alpha1.S3SecretAccessKeyKey, s3test.SecretKey)
		GinkgoT().Setenv(v1alpha1.S3SessionTokenKey, "")
		ended = &v1alpha1.AgentRun{
			ObjectMeta: metav1.ObjectMeta{Name: "r", Namespace: "default"},
			Spec:       v1alpha1.AgentRunSpec{Workspace: &v1alpha1.Workspace{Git: &v1alpha1.GitSource{}}},
			Status:     v1alpha1.AgentRunStatus{Phase: v1alpha1.RunSucceeded, PodName: "pod", StartTime: new(metav1.Now())},
		}
		objects = map[string]any{"r": ended}
		api = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if strings.Contains(r.URL.Path, "/agentrequests/") {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			switch object := objects[path.Base(r.URL.Path)].(type) {
			case nil:
				w.WriteHeader(http.StatusForbidden)
			default:
				_ = json.NewEncoder(w).Encode(object)
			}
		}))
		DeferCleanup(api.Close)
	})

	DescribeTableSubtree("in", func(keep func([]byte)) {
		It("is copied, shown and printed", func() {
			keep(usual())
			dir := tree{}.Create()
			Expect(plugin("cp", "r", dir)).To(ends(0, nothing, "is now changes.patch.output"))
			Expect(sandboxtest.Read(dir)).To(Equal(tree{"changes.patch": storedPatch, "changes.patch.output": "planted", "out/a": "a"}))
			Expect(plugin("cp", "r", "--patch")).To(Equal(outcome{Out: storedPatch}))
			Expect(plugin("cp", "r:changes.patch", "-")).To(Equal(outcome{Out: "planted"}))
			Expect(plugin("logs", "r")).To(ends(0, "from the archive", ""))
		})

		It("is rejected if its digest does not match", func() {
			keep(usual())
			genuine := ended.Status.Outputs
			keep(archiveOf(archive.PatchName, "+forged\n"))
			ended.Status.Outputs = genuine
			dir := tree{}.Create()
			for _, args := range [][]string{{"cp", "r", dir}, {"cp", "r", "--patch"}, {"logs", "r"}} {
				Expect(plugin(args...)).To(ends(1, nothing, "does not have the digest"))
			}
			Expect(sandboxtest.Read(dir)).To(BeEmpty())
		})
	}, Entry("ConfigMaps", inConfigMap), Entry("S3", inS3))

	It("has the patches of unmerged work, whose place no output can take", func() {
		inConfigMap(archiveOf("workspace/changes.unmerged/01-fix.patch", "planted", "changes.unmerged/01-fix.patch", storedPatch, "changes.unmerged/../x.patch", "x"))
		dir := tree{}.Create()
		Expect(plugin("cp", "r", dir)).To(ends(0, nothing, "(?s)is now changes.unmerged.output.*not checked out, a patch each: changes.unmerged/01-fix.patch"))
		Expect(sandboxtest.Read(dir)).To(Equal(tree{"changes.unmerged/01-fix.patch": storedPatch, "changes.unmerged.output/01-fix.patch": "planted"}))
	})

	It("has its patch escaped on a terminal", func() {
		inConfigMap(usual())
		screen, terminal, err := pty.Open()
		Expect(err).To(Succeed())
		DeferCleanup(screen.Close)
		DeferCleanup(terminal.Close)
		Expect(runOn(nil, terminal, "cp", "r", "--patch", "--server", api.URL).Status).To(BeZero())
		Eventually(gbytes.BufferReader(screen)).Should(gbytes.Say(`\+fixed\\u001b\[2J`))
	})

	It("names what was not kept, what the patch lacks, and what was deleted", func() {
		inConfigMap(usual())
		ended.Status.Changes = &v1alpha1.Changes{Files: 4, Deleted: []string{"sub/old"}, NotKeptCount: 5, NotKept: []v1alpha1.NotKept{
			{Path: "big\x1b", Reason: v1alpha1.NotKeptTooLarge, Message: "no room"},
			{Path: "sub/a", Reason: v1alpha1.NotKeptInPatch, Message: "it is in a submodule"},
			{Path: "venv", Reason: v1alpha1.NotKeptCache},
		}}
		named := `(?s)did not keep big\\u001b: no room.*patch lacks the change to sub/a: it is in a submodule.*ignored: venv.*2 more paths.*Deleted by the run: sub/old`
		Expect(plugin("cp", "r", tree{}.Create())).To(ends(0, nothing, named))
		Expect(plugin("cp", "r", "--patch")).To(ends(0, "fixed", named))
		Expect(plugin("cp", "r:out/a", "-")).To(Equal(outcome{Out: "a"}))
	})

	It("says why it has no patch", func() {
		inConfigMap(archiveOf())
		Expect(plugin("cp", "r", "--patch")).To(ends(0, nothing, "^The patch is empty.\n$"))
		ended.Status.Changes = &v1alpha1.Changes{Files: 1}
		Expect(plugin("cp", "r", "--patch")).To(ends(0, nothing, "none of the files that the run changed"))
		ended.Status.Changes.NotKept = []v1alpha1.NotKept{{Path: "sub/a", Reason: v1alpha1.NotKeptInPatch}}
		Expect(plugin("cp", "r", "--patch")).To(ends(1, nothing, "stored no patch, though it changed files"))
		ended.Status.Changes = &v1alpha1.Changes{NotKept: []v1alpha1.NotKept{{Path: ".git/refs/stash", Reason: v1alpha1.NotKeptNotCheckedOut}}}
		Expect(plugin("cp", "r", "--patch")).To(ends(1, nothing, "did not keep .git/refs/stash"))
		ended.Status.Changes = &v1alpha1.Changes{}
		Expect(plugin("cp", "r", "--patch")).To(ends(0, nothing, "changed nothing"))
		ended.Status.Phase = v1alpha1.RunFailed
		Expect(plugin("cp", "r", "--patch")).To(ends(1, nothing, "stored no patch"))
		ended.Spec.Workspace = nil
		Expect(plugin("cp", "r", "--patch")).To(ends(1, nothing, "no spec.workspace.git"))
		Expect(plugin("cp", "r", "dir", "--patch")).To(ends(2, nothing, "the usage is"))
		Expect(plugin("cp", "r:out", "--patch")).To(ends(2, nothing, "no path"))
	})

	It("is read with the user's own keys only if a flag allows that", func() {
		inS3(usual())
		delete(objects, "s3")
		var requests atomic.Int32
		store.Drop(func(*http.Request) bool { requests.Add(1); return false })
		Expect(plugin("cp", "r:out/a", "-")).To(ends(1, nothing, "Secret cannot be read.*--s3-own-keys"))
		Expect(requests.Load()).To(BeZero())
		Expect(plugin("cp", "r:out/a", "-", "--s3-own-keys")).To(Equal(outcome{Out: "a"}))
		Expect(plugin("cp", "r:out/a", "-", "--s3-endpoint", store.URL)).To(Equal(outcome{Out: "a"}))
		Expect(plugin("cp", "r:out/a", "-", "--s3-endpoint", "localhost")).To(ends(2, nothing, "--s3-endpoint: must be"))
	})

	It("is read through a tunnel, with the certificate of the run's server", func() {
		inS3(usual())
		ended.Spec.Outputs.S3.Endpoint = "https://example.com"
		Expect(plugin("cp", "r:out/a", "-", "--s3-endpoint", store.TLSURL)).To(Equal(outcome{Out: "a"}))
		ended.Spec.Outputs.S3.Endpoint = "https://another.invalid"
		Expect(plugin("cp", "r:out/a", "-", "--s3-endpoint", store.TLSURL)).To(ends(1, nothing, "not another.invalid"))
	})

	It("says how else to reach its store", func() {
		inS3(usual())
		Expect(plugin("logs", "-f", "r")).To(ends(0, "from the archive", ""))
		store.GoAway()
		Expect(plugin("logs", "r")).To(ends(1, nothing, "--s3-endpoint"))
	})

	It("is copied without a .git, unless that is asked for", func() {
		inConfigMap(archiveOf("workspace/out/.git/config", "planted", "workspace/out/a", "a"))
		dir := tree{}.Create()
		Expect(plugin("cp", "r", dir)).To(ends(0, nothing, `left out "out/.git", as git would run`))
		Expect(sandboxtest.Read(dir)).To(Equal(tree{"out/a": "a"}))
		Expect(plugin("cp", "r:out/.git", dir)).To(ends(0, nothing, "^Files copied"))
		Expect(sandboxtest.Read(dir)).To(HaveKeyWithValue("config", "planted"))
	})
})
