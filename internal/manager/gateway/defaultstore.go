package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/s3store"
)

const (
	// maxUploads limits a replica's memory, as each upload buffers up to s3store.PartSize. Further uploads wait.
	maxUploads = 6
	// uploadIdle is how long an upload may send nothing.
	uploadIdle = 2 * time.Minute
)

// usesDefaultStore reports whether a run's archive goes to the installation's store.
func (g *gateway) usesDefaultStore(run *v1alpha1.AgentRun) bool {
	return g.DefaultStore != nil && run.Spec.S3() == nil
}

func (g *gateway) routeDefaultStore(mux *http.ServeMux) {
	route(mux, g, gatewayrpc.RouteProbeStore, g.probeStore)
	uploads := make(chan struct{}, maxUploads)
	mux.HandleFunc("POST "+gatewayrpc.RouteUpload, func(w http.ResponseWriter, r *http.Request) {
		stored, err := g.upload(w, r, uploads)
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(stored) // an agent that gets no response uploads again
			return
		}
		status := http.StatusServiceUnavailable
		if known, ok := errors.AsType[*gatewayrpc.Error](err); ok {
			status = known.Status
		}
		w.Header().Set("Connection", "close") // otherwise the server would wait for the rest of the body
		http.Error(w, err.Error(), status)
	})
}

// objectOf returns the only S3 object that a caller may write. Its name never depends on the request.
func (g *gateway) objectOf(who caller) (*s3store.Object, error) {
	if !g.usesDefaultStore(who.run) {
		return nil, errors.New("the installation has no default store for this run")
	}
	return g.DefaultStore.Object(who.run)
}

// probeStore checks that the caller's archive can be stored and its link written.
func (g *gateway) probeStore(ctx context.Context, who caller, _ empty) (empty, error) {
	ctx, cancel := context.WithTimeout(ctx, gatewayrpc.LongPoll) // respond with the cause before the agent's request times out
	defer cancel()
	object, err := g.objectOf(who)
	if err == nil {
		err = object.Probe(ctx)
	}
	if err == nil {
		err = g.DefaultStore.WriteLink(ctx, g.Client, g.APIReader, who.run)
	}
	if err != nil {
		return empty{}, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "%v", err)
	}
	return empty{}, nil
}

// upload streams the request's body to the caller's object. A body that breaks off stores nothing.
func (g *gateway) upload(w http.ResponseWriter, r *http.Request, uploads chan struct{}) (*v1alpha1.StoredOutputs, error) {
	ctx := r.Context()
	who, err := g.identify(r)
	if err != nil {
		return nil, err
	}
	object, err := g.objectOf(who)
	if err != nil {
		return nil, err
	}
	select {
	case uploads <- struct{}{}:
		defer func() { <-uploads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	stored, err := object.Upload(ctx, func(to io.Writer) error {
		if _, err := io.Copy(to, idleReader{r.Body, http.NewResponseController(w)}); err != nil {
			return err
		}
		// The run may have moved to another pod during the upload. Do not overwrite that pod's archive.
		run, err := g.readRun(ctx, who)
		if err != nil {
			return err
		}
		return who.checkOwns(run)
	})
	if err != nil {
		return nil, err
	}
	// The link from the run's start may have expired. If renewing it fails, the archive is still stored and the leader
	// retries.
	if err := g.DefaultStore.WriteLink(ctx, g.Client, g.APIReader, who.run); err != nil {
		ctrl.Log.WithName("gateway").Error(err, "Could not renew the link to an archive", "namespace", who.run.Namespace, "run", who.run.Name)
	}
	return stored, nil
}

// idleReader replaces the server's timeout for the whole request with a timeout for each read.
type idleReader struct {
	body     io.Reader
	response *http.ResponseController
}

func (r idleReader) Read(p []byte) (int, error) {
	if err := r.response.SetReadDeadline(time.Now().Add(uploadIdle)); err != nil {
		return 0, err
	}
	return r.body.Read(p)
}
