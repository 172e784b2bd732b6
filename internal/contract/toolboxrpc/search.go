package toolboxrpc

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/text"
)

// IncludeGlobArg is the argument of search_files that selects files by name.
const IncludeGlobArg = "include_glob"

// maxFollowedLinks limits the symlinks that one call follows.
const maxFollowedLinks = 256

// Symlink is the name and the resolved target of a symlink that a search follows. The zero value is no symlink.
type Symlink struct{ Name, Target string }

// Rename takes a path at or below the target, and returns the path that reaches it through the symlink.
func (s Symlink) Rename(name string) string {
	if s.Name == "" {
		return name
	}
	return path.Join(s.Name, strings.TrimPrefix(name+"/", s.Target+"/"))
}

// queuedLink is a symlink that a search has found.
type queuedLink struct {
	Symlink
	// shown is the name as the result prints it.
	shown string
	// route holds the start of the search, the targets of the symlinks that led to this one, and this one's target.
	route []string
}

// addLink queues a symlink, unless its target is hidden or the search has come through that target.
func (l *listing) addLink(name, target, shown string) {
	switch {
	case !isLocal(target), workspace.Within(name, target), len(l.links) == maxFollowedLinks:
		l.omit(OmittedLink, shown)
	case l.shows(target) && !slices.Contains(l.via.route, target):
		link := Symlink{Name: l.via.Rename(name), Target: target}
		l.links = append(l.links, queuedLink{Symlink: link, shown: shown, route: append(slices.Clone(l.via.route), target)})
	}
}

// requestFollowingLinks sends req, and repeats it for every allowed symlink that the callback queues in found.
// The toolbox follows no symlink by itself, because only the agent knows the policy.
func (c *Client) requestFollowingLinks(ctx context.Context, req Request, found *listing, each func(Reply) error) (Reply, error) {
	deadline := time.Now().Add(FileToolTimeout)
	found.via.route = []string{req.Call.Path}
	reply, err := c.request(ctx, req, each)
	for i := 0; i < len(found.links) && err == nil && !reply.IsError; i++ {
		found.via = found.links[i]
		last := Reply{IsError: true}
		if req.Call.allowsRead(found.via.Target) && time.Now().Before(deadline) {
			req.LinkName, req.LinkTarget = []byte(found.via.Name), []byte(found.via.Target)
			last, err = c.request(ctx, req, each)
		}
		if last.IsError {
			found.omit(OmittedLink, found.via.shown)
		}
	}
	return reply, err
}

// unmatchedGlobNotice returns a notice if the call is a search whose include_glob selects no visible file.
// The toolbox cannot tell that by itself, because it does not know which files are hidden.
func (c *Client) unmatchedGlobNotice(ctx context.Context, call Call, visible func(path string) bool) (string, error) {
	glob, _ := call.Args[IncludeGlobArg].(string)
	if glob == "" || call.Program != nil {
		return "", nil
	}
	found := newListing(visible)
	_, err := c.requestFollowingLinks(ctx, call.request(OpSelected), found, func(reply Reply) error {
		if err := found.add(reply); err != nil || found.lines == 0 {
			return err
		}
		return errListingFull // One file is enough.
	})
	switch {
	case errors.Is(err, errListingFull):
		return "", nil
	case err != nil:
		return "", err
	}
	return fmt.Sprintf("No file matches include_glob %q, so nothing was searched. Write it like *.py, *.{ts,tsx} or src/**/*.go.",
		text.Cut(glob, maxNotedBytes)), nil
}
