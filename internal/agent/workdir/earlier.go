package workdir

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/s3store"
)

// maxEarlierArchive bounds the archive that a follow-up starts from, and unpackedLimits what that holds.
const maxEarlierArchive = 1 << 30

var (
	unpackedLimits = archive.Limits{Bytes: 4 << 30, JournalBytes: 256 << 20, Files: 200_000}
	earlierOutage  = session.Outage{Reason: v1alpha1.ReasonEarlierRunUnavailable, FirstDelay: 250 * time.Millisecond, MaxDelay: 15 * time.Second}
)

// EarlierSource reaches the run that a follow-up continues. gatewayrpc.Client documents the methods.
type EarlierSource interface {
	Earlier(context.Context) (gatewayrpc.Earlier, error)
	EarlierArchive(context.Context, gatewayrpc.EarlierArchive, io.Writer) error
}

// earlierRun is the run that a follow-up continues, with its archive.
type earlierRun struct {
	gatewayrpc.Earlier
	name string
	// recovered is nil unless the run has a status.recoveredJournal.
	archive, recovered *os.File

	hasPatch, hasUnmerged bool
	// files are the clean names of the archive's outputs. deleted is nil if the archive has no such list.
	files, deleted []string
	// wasFilled says that the run's workspace was complete, and noFiles that only its journal was saved.
	wasFilled, noFiles bool
	// cutTexts and cutEntries say what the stored journal lacks.
	cutTexts, cutEntries bool
	// inheritedPull is the pull request that the run itself continued.
	inheritedPull *journal.PullRequest
}

// openEarlier downloads and checks the earlier run's archive. The caller must close the result.
func (w *Workdir) openEarlier(ctx context.Context) (*earlierRun, error) {
	r := &earlierRun{name: w.Session.Spec.ContinueFrom.Run}
	err := w.readEarlier(ctx, r)
	if err == nil {
		return r, nil
	}
	r.close()
	if gatewayrpc.HasStatus(err, gatewayrpc.StatusDismissed) {
		return nil, session.NewEnding("", v1alpha1.ReasonPodLost, err.Error())
	}
	return nil, session.Failure(earlierOutage.Reason, "The run %s cannot be continued: %v.", r.name, err)
}

func (w *Workdir) readEarlier(ctx context.Context, r *earlierRun) (err error) {
	if r.Earlier, err = w.Earlier.Earlier(ctx); err != nil {
		return err
	}
	if r.archive, err = w.download(ctx, r, r.Status.Outputs, gatewayrpc.EarlierArchive{}); err != nil {
		return err
	}
	if stored := r.Status.RecoveredJournal; stored != nil {
		if r.recovered, err = w.download(ctx, r, stored, gatewayrpc.EarlierArchive{Recovered: true}); err != nil {
			return err
		}
	}
	if err := r.survey(); err != nil {
		return err
	}
	switch from := r.Spec.ContinueFrom; {
	case r.hasPatch && w.Session.Spec.Git() == nil:
		return errors.New("it has a patch, and this run has no repository")
	case from != nil && !r.wasFilled:
		return fmt.Errorf("it did not store what it took over from %s; continue %[1]s instead", from.Run)
	case from != nil && r.noFiles && r.inheritedPull == nil && !r.Status.PullRequest.Published():
		return fmt.Errorf("its files were lost with its pod, also those that it took over from %s; continue %[1]s instead", from.Run)
	}
	return nil
}

// download returns a temporary file with an archive whose digest and size it has checked.
func (w *Workdir) download(ctx context.Context, r *earlierRun, stored *v1alpha1.StoredOutputs, request gatewayrpc.EarlierArchive) (*os.File, error) {
	var next v1alpha1.Checksum
	if stored.IsSnapshot() && stored.Snapshot.Next != nil {
		next = *stored.Snapshot.Next
	}
	size := max(stored.Bytes, next.Bytes)
	if size > maxEarlierArchive {
		return nil, fmt.Errorf("its archive is over %d MiB; put its files on a volume, and start a run without continueFrom", maxEarlierArchive>>20)
	}
	file, err := os.CreateTemp(w.TempDir, "earlier-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Unlinking the open file now means that even a killed process leaves nothing behind.
	digest := sha256.New()
	err = w.Session.Retry(ctx, earlierOutage, isStoreOutage, func() error {
		digest.Reset()
		if err := file.Truncate(0); err != nil {
			return err
		}
		to := io.MultiWriter(io.NewOffsetWriter(file, 0), digest)
		if stored.S3 == nil || r.Spec.S3() == nil {
			return w.Earlier.EarlierArchive(ctx, request, to)
		}
		return w.downloadFromOwnStore(ctx, r.Spec.S3(), *stored.S3, to, size+1)
	})
	if found := fmt.Sprintf("sha256:%x", digest.Sum(nil)); err == nil && found != stored.Digest && found != next.Digest {
		err = errors.New("its archive does not have the digest in its status, so it was changed")
	}
	if err == nil {
		err = unpackedLimits.Check(fromStart(file))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func isStoreOutage(err error) bool {
	_, fromGateway := errors.AsType[gatewayrpc.StoreError](err)
	return fromGateway || errors.Is(err, s3store.ErrUnavailable) && !s3store.IsMissing(err)
}

// downloadFromOwnStore signs with the keys of this run's store, as the pod has no others. It sends them to no other server.
func (w *Workdir) downloadFromOwnStore(ctx context.Context, earlier *v1alpha1.S3Store, at v1alpha1.S3Object, to io.Writer, limit int64) error {
	own := w.Session.Spec.S3()
	if own == nil {
		return errors.New("its archive is in an S3 store of its own; name that in spec.outputs.s3")
	}
	object, err := s3store.New(s3store.Config{
		Endpoint: own.Endpoint, Region: earlier.Region, S3Object: at, Authorities: w.Authorities,
		Secret: func(key string) (string, error) { return w.Network.Secret(own.SecretRef.Key(key)) },
	})
	if err != nil {
		return err
	}
	return object.Download(ctx, to, limit)
}

func fromStart(file *os.File) io.Reader { return io.NewSectionReader(file, 0, maxEarlierArchive+1) }

func (r *earlierRun) close() {
	_, _ = r.archive.Close(), r.recovered.Close() // Both were only read, and either may be nil.
}

// survey notes what the archive holds.
func (r *earlierRun) survey() error {
	return archive.Visitor{
		Patch:    func(io.Reader) error { r.hasPatch = true; return nil },
		Unmerged: func(string, io.Reader) error { r.hasUnmerged = true; return nil },
		Deleted:  func(paths []string) { r.deleted = paths },
		Output: func(header *tar.Header, _ io.Reader) error {
			r.files = append(r.files, path.Clean(header.Name))
			return checkName(header.Name)
		},
		Entry: func(e journal.Entry) error {
			r.wasFilled = r.wasFilled || e.Type == journal.Workspace
			r.noFiles, r.cutEntries = r.noFiles || e.FromLog(), r.cutEntries || e.CutsEntries()
			r.cutTexts = r.cutTexts || e.Type == journal.Cut
			if e.Type == journal.Continue {
				r.inheritedPull = e.Continued
			}
			return nil
		},
	}.Walk(fromStart(r.archive))
}

func (r *earlierRun) withPatch(use func(io.Reader) error) error {
	return archive.Visitor{Patch: use}.Walk(fromStart(r.archive))
}

// entries visits the archive's journal, and then the later entries that the manager recovered from the pod's log.
func (r *earlierRun) entries(visit func(journal.Entry) error) error {
	var last time.Time
	err := archive.Visitor{Entry: func(e journal.Entry) error {
		last = e.Time
		return visit(e)
	}}.Walk(fromStart(r.archive))
	if err != nil || r.recovered == nil {
		return err
	}
	return archive.Visitor{Entry: func(e journal.Entry) error {
		if !e.Time.After(last) {
			return nil
		}
		return visit(e)
	}}.Walk(fromStart(r.recovered))
}

// ownPull returns the pull request that the run has pushed to, or was about to.
func (r *earlierRun) ownPull() *journal.PullRequest {
	s := r.Status.PullRequest
	if s == nil || !s.Published() && s.State != v1alpha1.PullRequestPushing {
		return nil
	}
	pull := &journal.PullRequest{State: string(s.State), URL: s.URL, Number: s.Number, Base: s.Base, Branch: s.Branch, Commit: s.Commit}
	if before := r.inheritedPull; before != nil {
		pull.URL, pull.Number, pull.Sources = cmp.Or(s.URL, before.URL), cmp.Or(s.Number, before.Number), before.Sources
	}
	return pull
}

// isPublishedIn reports whether the run's own changes are on a pull request's branch.
func (r *earlierRun) isPublishedIn(pull *journal.PullRequest) bool {
	own := r.ownPull()
	return own != nil && pull != nil && own.Commit == pull.Commit
}
