package main

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

const storedFiles, storeSamples = 30_000, 3

// storeSpeed compares storing many small files as a run's outputs with tar czf. It needs no cluster.
func storeSpeed(ctx context.Context) ([]row, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer func() { _ = sandbox.RemoveAll(dir) }()
	files := filepath.Join(dir, "out")
	if err := writeSources(files, storedFiles); err != nil {
		return nil, err
	}
	var baselines []time.Duration
	times, sizes := map[bool][]time.Duration{}, map[bool]int{}
	for range storeSamples {
		start := time.Now()
		if out, err := exec.CommandContext(ctx, "tar", "czf", dir+"/out.tar.gz", "-C", dir, "out").CombinedOutput(); err != nil {
			return nil, fmt.Errorf("tar: %w: %s", err, out)
		}
		baselines = append(baselines, time.Since(start))
		for _, inS3 := range []bool{false, true} {
			run := &storingRun{files: files, inS3: inS3}
			if err := run.run(ctx); err != nil {
				return nil, err
			}
			if err := run.check(); err != nil {
				return nil, err
			}
			times[inS3], sizes[inS3] = append(times[inS3], run.finished.Sub(run.answered)), len(run.archive)
		}
	}
	inConfigMaps := medianRow("storing 30,000 small files / tar czf", times[false], baselines, 2)
	inS3 := medianRow("the same for S3 / tar czf", times[true], baselines, 2)
	inConfigMaps.Note, inS3.Note = inBytes.format(float64(sizes[false])), inBytes.format(float64(sizes[true]))
	return []row{inConfigMaps, inS3}, nil
}

// storingRun is a run under the sample policy, whose model answers at once. It is also the run's gateway and its S3 store.
type storingRun struct {
	stubGateway
	policy json.RawMessage
	// files is moved into the workspace just before the answer, and moved back after the run.
	files string
	inS3  bool

	answered, finished time.Time
	archive            []byte
}

func (r *storingRun) run(ctx context.Context) error {
	sample, err := os.ReadFile("config/samples/coding-agent.yaml")
	if err != nil {
		return err
	}
	if r.policy, err = yaml.YAMLToJSON(sample); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(r.files), "run")
	if err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(dir+"/workspace", 0o700), os.Mkdir(dir+"/scratch", 0o700)); err != nil {
		return err
	}
	config := agent.Config{Gateway: r, DefaultStore: r, Sandbox: v1alpha1.SandboxBubblewrap, Network: invoke.Network{SocketDir: dir}}
	var stop func()
	if config.Toolbox, stop, err = startToolbox(ctx, dir+"/workspace", dir+"/scratch", dir+"/socket", toolbox.Options{}); err != nil {
		return err
	}
	defer stop()
	if config.Journal, err = journal.Open(ctx, dir+"/journal", io.Discard); err != nil {
		return err
	}
	defer func() { _ = config.Journal.Close() }()
	if config.Network.Proxy, err = egress.New(egress.Config{}); err != nil {
		return err
	}
	model := httptest.NewServer(r.model(dir + "/workspace/out"))
	defer model.Close()
	r.spec = &v1alpha1.AgentRunSpec{Prompt: "Write the files.", Model: v1alpha1.Model{Name: "openai:m", BaseURL: model.URL}}
	if err := agent.Run(ctx, config); err != nil {
		return err
	}
	return os.Rename(dir+"/workspace/out", r.files)
}

func (r *storingRun) model(out string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		if !strings.HasSuffix(req.URL.Path, "/chat/completions") { // The loop first asks for the context window.
			http.NotFound(w, req)
			return
		}
		// A second request fails here. It would mean that the model was told of files that cannot be kept.
		if err := os.Rename(r.files, out); err != nil {
			http.Error(w, "not all files can be kept: "+err.Error(), http.StatusBadRequest)
			return
		}
		r.answered = time.Now()
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, `data: {"choices":[{"index":0,"finish_reason":"stop","delta":{"content":"Done."}}]}`+"\n\ndata: [DONE]\n\n")
	}
}

// check compares each file in the archive with the one on disk.
func (r *storingRun) check() error {
	seen := map[string]bool{}
	_, err := archive.Read(bytes.NewReader(r.archive), func(header *tar.Header, content io.Reader) error {
		if header.Typeflag != tar.TypeReg {
			return nil
		}
		seen[header.Name] = true
		stored, readErr := io.ReadAll(content)
		original, err := os.ReadFile(filepath.Join(r.files, strings.TrimPrefix(header.Name, "out/")))
		if !bytes.Equal(stored, original) {
			return errors.Join(fmt.Errorf("the archive's %s differs from the file", header.Name), readErr, err)
		}
		return nil
	})
	if err == nil && len(seen) != storedFiles {
		return fmt.Errorf("the archive has %d files, and not %d", len(seen), storedFiles)
	}
	return err
}

func (r *storingRun) Sync(ctx context.Context, held gatewayrpc.Sync) (gatewayrpc.Assignment, time.Time, error) {
	assignment, expires, err := r.stubGateway.Sync(ctx, held)
	assignment.Policies, assignment.DefaultStore = []json.RawMessage{r.policy}, r.inS3
	return assignment, expires, err
}

func (r *storingRun) Finish(_ context.Context, end gatewayrpc.Finish) error {
	r.finished = time.Now()
	if end.Phase != v1alpha1.RunSucceeded {
		return errors.New(end.Message)
	}
	if !r.inS3 {
		r.archive = end.Archive
	}
	return nil
}

func (*storingRun) Probe(context.Context) error { return nil }

func (r *storingRun) Upload(_ context.Context, write func(io.Writer) error) (*v1alpha1.StoredOutputs, error) {
	var object bytes.Buffer
	err := write(&object)
	r.archive = object.Bytes()
	return &v1alpha1.StoredOutputs{}, err
}
