package gateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/s3store"
)

var tooOldToContinue = runstatus.State{
	Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonAgentError,
	Message: "The agent image is too old for spec.continueFrom. Upgrade the chart's agent.image.",
}

func (g *gateway) routeEarlier(mux *http.ServeMux) {
	route(mux, g, gatewayrpc.RouteEarlier, g.earlier)
	handle(mux, gatewayrpc.RouteEarlierArchive, g.earlierArchive)
}

func refusef(format string, args ...any) error {
	return gatewayrpc.Errorf(gatewayrpc.StatusRefused, format, args...)
}

// earlierRun returns the only other run that a caller may read: the one whose UID admission has put in the caller's spec.
func (g *gateway) earlierRun(ctx context.Context, who caller) (*v1alpha1.AgentRun, error) {
	from, run := who.run.Spec.ContinueFrom, &v1alpha1.AgentRun{}
	switch {
	case from == nil:
		return nil, refusef("this run has no spec.continueFrom")
	case from.UID == "":
		return nil, refusef("this follow-up is a restored copy, and the run that it continued was not available to it; create a new follow-up")
	}
	err := g.APIReader.Get(ctx, client.ObjectKey{Namespace: who.run.Namespace, Name: from.Run}, run)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, fmt.Errorf("reading the earlier run: %w", err)
	case run.UID != from.UID:
		return nil, refusef("it was deleted before this run had read it; start a run without continueFrom")
	case !run.Status.Phase.Final() || run.Status.Outputs == nil:
		return nil, refusef("it has no archive; start a run without continueFrom")
	}
	return run, nil
}

func (g *gateway) earlier(ctx context.Context, who caller, _ empty) (gatewayrpc.Earlier, error) {
	run, err := g.earlierRun(ctx, who)
	if err != nil {
		return gatewayrpc.Earlier{}, err
	}
	return gatewayrpc.Earlier{Spec: run.Spec, Status: run.Status}, nil
}

// earlierArchive streams an archive. The agent checks its digest.
func (g *gateway) earlierArchive(w http.ResponseWriter, r *http.Request) error {
	who, err := g.identify(r)
	if err != nil {
		return err
	}
	var request gatewayrpc.EarlierArchive
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
		return decodeError(err)
	}
	run, err := g.earlierRun(r.Context(), who)
	if err != nil {
		return err
	}
	stored := run.Status.Outputs
	if request.Recovered {
		stored = run.Status.RecoveredJournal
	}
	body := &startedWriter{Writer: w}
	w.Header().Set("Content-Type", "application/gzip")
	switch {
	case stored == nil:
		return refusef("it has no recovered journal")
	case stored.S3 == nil:
		err = g.copyParts(r.Context(), run, stored, body)
	default:
		err = g.copyFromDefaultStore(r.Context(), run, body)
	}
	if err != nil && body.started {
		panic(http.ErrAbortHandler) // The status has been sent. Only a broken connection tells the agent to try again.
	}
	return err
}

// copyParts serves only the ConfigMaps that have the digest, and so no ConfigMap that merely has a part's name.
func (g *gateway) copyParts(ctx context.Context, run *v1alpha1.AgentRun, stored *v1alpha1.StoredOutputs, w io.Writer) error {
	var content bytes.Buffer
	for _, name := range stored.ConfigMaps {
		part := &corev1.ConfigMap{}
		switch err := g.APIReader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, part); {
		case apierrors.IsNotFound(err):
			return refusef("the ConfigMap %s of its archive was deleted; start a run without continueFrom", name)
		case err != nil:
			return fmt.Errorf("reading the earlier run's archive: %w", err)
		}
		content.Write(part.BinaryData[v1alpha1.OutputPartKey])
	}
	if fmt.Sprintf("sha256:%x", sha256.Sum256(content.Bytes())) != stored.Digest {
		return refusef("its archive does not have the digest in its status, so its ConfigMaps were changed")
	}
	_, err := content.WriteTo(w)
	return err
}

// copyFromDefaultStore reads the object that follows from the run's identity, whatever key its status names.
func (g *gateway) copyFromDefaultStore(ctx context.Context, run *v1alpha1.AgentRun, w io.Writer) error {
	if !g.usesDefaultStore(run) || !g.DefaultStore.Holds(run) {
		return refusef("its archive is not in the installation's present S3 store")
	}
	object, err := g.DefaultStore.Object(run)
	if err != nil {
		return err
	}
	stored := run.Status.Outputs
	size := stored.Bytes
	if stored.IsSnapshot() && stored.Snapshot.Next != nil {
		size = max(size, stored.Snapshot.Next.Bytes)
	}
	err = object.Download(ctx, w, size+1)
	if s3store.IsMissing(err) {
		return refusef("%v", err)
	}
	return err
}

type startedWriter struct {
	io.Writer
	started bool
}

func (w *startedWriter) Write(p []byte) (int, error) {
	w.started = true
	return w.Writer.Write(p)
}
