package toolboxrpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxFollowedLinks bounds the links that one call follows.
const maxFollowedLinks = 256

// link is a symbolic link that a walk has met. The toolbox follows none: the client asks for the walk
// of each target that the policy allows.
type link struct {
	wire.Alias
	// shown is the name as a result has it.
	shown string
	// route holds the start of the walk, the targets of the links on the way to this one, and its own.
	route []string
}

// addLink queues a link, unless it leads to something hidden or back to where the walk has been.
func (l *listing) addLink(name, target, shown string) {
	switch {
	case !isLocal(target), workspace.Within(name, target), len(l.links) == maxFollowedLinks:
		l.omit(wire.Link, shown)
	case l.shows(target) && !slices.Contains(l.via.route, target):
		alias := wire.Alias{Name: l.via.Rename(name), Target: target}
		l.links = append(l.links, link{Alias: alias, shown: shown, route: append(slices.Clone(l.via.route), target)})
	}
}

// list runs a tool that lists or searches.
func (c *Client) list(ctx context.Context, call Call, visible func(path string) bool) (Result, error) {
	found := newListing(visible)
	reply, err := c.walk(ctx, call, call.request(wire.Call), found, found.add)
	switch {
	case errors.Is(err, errListingFull):
		cut := fmt.Sprintf("[Cut after %d lines. For the rest, use find_files or search_files with a narrower path or pattern.]", found.lines)
		return Result{Text: found.text.String() + strings.Join(append(found.notes(), cut), "\n")}, nil
	case err != nil:
		return Result{}, err
	case reply.IsError:
		return Result{Text: wire.Bounded(reply.Text + lookAlikeNote(string(reply.Path), found.shows)), IsError: true}, nil
	case found.lines > 0:
		return Result{Text: found.text.String() + strings.Join(append(found.notes(), ""), "\n")}, nil
	}
	if glob, _ := call.Args[wire.IncludeGlobArg].(string); glob != "" {
		selects, err := c.selectsAny(ctx, call, visible)
		if err != nil {
			return Result{}, err
		}
		if !selects {
			reply.Text = fmt.Sprintf("No file matches include_glob %q, so nothing was searched. Write it like *.py, *.{ts,tsx} or src/**/*.go.",
				text.Cut(glob, maxNotedBytes))
		}
	}
	return Result{Text: wire.Bounded(strings.Join(append([]string{reply.Text}, found.notes()...), "\n"))}, nil
}

// walk makes a request, and then makes it again for each link that add has queued in found.
func (c *Client) walk(ctx context.Context, call Call, req wire.Request, found *listing, add func(wire.Reply) error) (wire.Reply, error) {
	deadline := time.Now().Add(wire.FileToolTimeout)
	found.via.route = []string{call.Path}
	reply, err := c.request(ctx, req, add)
	for i := 0; i < len(found.links) && err == nil && !reply.IsError; i++ {
		found.via = found.links[i]
		last := wire.Reply{IsError: true}
		if call.Follow != nil && call.Follow(found.via.Target) && time.Now().Before(deadline) {
			req.LinkName, req.LinkTarget = []byte(found.via.Name), []byte(found.via.Target)
			last, err = c.request(ctx, req, add)
		}
		if last.IsError {
			found.omit(wire.Link, found.via.shown)
		}
	}
	return reply, err
}

// selectsAny reports whether the filter of a search selects a visible file. The search cannot say so
// itself, as the toolbox does not know what is hidden.
func (c *Client) selectsAny(ctx context.Context, call Call, visible func(path string) bool) (bool, error) {
	found, req := newListing(visible), call.request(wire.Selected)
	_, err := c.walk(ctx, call, req, found, func(reply wire.Reply) error {
		if err := found.add(reply); err != nil || found.lines == 0 {
			return err
		}
		return errListingFull
	})
	if errors.Is(err, errListingFull) {
		return true, nil
	}
	return false, err
}

func lists(name string) bool {
	return name == tool.ListDirectory || name == tool.FindFiles || name == tool.SearchFiles
}
