package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxReportedPointers is how many missing LFS files of one repository are reported by name.
const maxReportedPointers = 10

// fetchLFS replaces the LFS pointers in dir with their files, and adds the pointers that remain to c.leftOut.
func (c *cloner) fetchLFS(ctx context.Context, dir, address string) error {
	if files, err := c.readList(ctx, "lfs"); err != nil || len(files) == 0 {
		return err
	}
	endpoint := strings.TrimSuffix(strings.TrimRight(address, "/"), ".git") + ".git/info/lfs"
	storage := &lfsStorage{own: c.session(), allows: c.remote.Allows}
	_, err := c.fetch(ctx, egress.Session{Decide: storage.decide, Record: storage.record}, "lfs", dir, endpoint)
	cause, err := storage.leftOutCause(err)
	if err != nil {
		return err
	}
	pointers, err := c.readList(ctx, "pointers")
	if err != nil || len(pointers) == 0 {
		return err
	}
	names := text.List(pointers, maxReportedPointers, func(name string) string { return fmt.Sprintf("%.200q", path.Join(dir, name)) })
	c.leftOut = append(c.leftOut, fmt.Sprintf("Git LFS left only a pointer at %s: %s", names, cmp.Or(cause, "its settings exclude it")))
	return nil
}

// lfsStorage extends a proxy session to the hosts where the repository's LFS server keeps its files. Only that server can
// name such a host, as clone.sh overrides every address that the repository's own files could give.
type lfsStorage struct {
	own egress.Session
	// allows is Remote.Allows.
	allows func(address string) bool
	// failed holds the hosts that could not be reached. They are not tried again, because behind a firewall each file would
	// wait for its own timeouts.
	failed sync.Map
	// cause is why the first of those hosts failed. ownRefused means that the repository's own host failed too.
	cause      string
	ownRefused bool
}

// decide allows a storage host, but sends it no credential. The decision is not Exact, so the proxy dials only public
// addresses.
func (s *lfsStorage) decide(ctx context.Context, host string, port int) egress.Decision {
	if decision := s.own.Decide(ctx, host, port); decision.Allowed {
		return decision
	}
	_, failed := s.failed.Load(host)
	if port != 443 || failed || !s.allows(rootURL(host)) {
		return egress.Decision{Reason: "LFS files come only from a public HTTPS host on port 443 that the guardrails allow"}
	}
	return egress.Decision{Allowed: true, NoPlainHTTP: true}
}

// rootURL returns the URL that stands for a whole host, as the proxy does not see the paths inside TLS.
func rootURL(host string) string { return "https://" + host + "/" }

func (s *lfsStorage) record(conn egress.Connection) {
	s.own.Record(conn)
	switch {
	case conn.Refused == "":
	case s.own.Decide(context.Background(), conn.Host, conn.Port).Allowed:
		s.ownRefused = true
	default:
		s.failed.Store(conn.Host, true)
		why := "which is not a public host that serves HTTPS on port 443"
		if root := rootURL(conn.Host); !s.allows(root) {
			why = fmt.Sprintf("and a guardrail's runs.gitURLs does not list %.200q", root+"*")
		}
		s.cause = cmp.Or(s.cause, fmt.Sprintf("the server keeps it at %.200q, port %d, %s", conn.Host, conn.Port, why))
	}
}

// leftOutCause lets the clone continue when a storage host is refused, as the cluster may never be able to reach it.
func (s *lfsStorage) leftOutCause(err error) (string, error) {
	if _, isFetch := errors.AsType[fetchError](err); isFetch && s.cause != "" && !s.ownRefused {
		return s.cause, nil
	}
	return leftOutCause(err)
}
