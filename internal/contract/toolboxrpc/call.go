package toolboxrpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Call is a tool call that the gate has allowed.
type Call struct {
	Tool string
	// Args are valid, and have their defaults filled in.
	Args tool.Args

	// The next fields are for file tools.

	// Path is the resolved path that the gate judged. The toolbox ignores the path in Args.
	Path string `json:"-"`
	// ExpectedFingerprint, if set, is the Fingerprint of a Preview. write_file and edit_file then change nothing
	// unless the file still has that fingerprint.
	ExpectedFingerprint string
	// MayRead reports whether the policy lets this call read a path other than Path without approval.
	// Nil allows no other path. The client asks MayRead in two places:
	//   - Call asks before a search follows a symlink to its target.
	//   - Preview asks before it suggests an existing path that looks like a missing Path.
	MayRead func(path string) bool `json:"-"`

	// The remaining fields are for tools that start a process.

	// Program is set for a custom tool, and runs in place of a built-in tool.
	Program *Program
	// Regions give the access to parts of the workspace. The rest is read-only.
	Regions []workspace.Region
	// Hidden holds globs, relative to the workspace. Whatever Regions say, the process cannot read
	// the paths that the globs match when it starts, nor anything below those paths.
	Hidden workspace.Globs
	// Rules give the access to the paths that the globs in the policy's rules match.
	Rules *workspace.Rules
	// Approved gives the process the home directory of approved calls, which no other call can reach.
	Approved bool
	// GuardGit undoes the process's changes to what git executes, such as hooks, and fails the call if there were any.
	GuardGit bool
	// WrittenWithGit are the paths that a command writes while it also runs git. With GuardGit, the
	// process does not start if one of these paths may lead to a file of git's.
	WrittenWithGit []workspace.Written
	// Exclusive makes the process wait for the processes of other calls, and makes those wait for it.
	Exclusive bool
	// Proxy, if set, is the unix socket to which the toolbox relays the process's connections to its HTTP proxy.
	Proxy string
}

func (c Call) request(op Op) Request { return Request{Op: op, Path: []byte(c.Path), Call: c} }

func (c Call) allowsRead(path string) bool { return c.MayRead != nil && c.MayRead(path) }

// Program is a custom tool. It runs in the sandbox, with no shell.
type Program struct {
	Command []string
	// Input is the program's standard input.
	Input   []byte
	Timeout time.Duration
}

// Result is the outcome of a tool call.
type Result struct {
	// Text is what the model reads. It is valid UTF-8 of at most MaxResult bytes, and not empty.
	Text    string
	IsError bool
	// Whole is set if Text has only a part of the tool's output. It is valid UTF-8 of at most MaxWhole bytes.
	Whole string
	// WriteRefused is set when a process failed and its output suggests that the sandbox refused a write.
	WriteRefused bool
	// Stale is set, with IsError, when nothing was written because the file no longer matches Call.ExpectedFingerprint.
	Stale bool
	// DepsPatch is the JSON object, if any, that a Program wrote to $GATEHOUSE_DEPS_PATCH before it exited with 0.
	DepsPatch json.RawMessage
}

// Call runs a tool. Listings and searches leave out the paths for which visible is false, and the result of a
// write or an edit tells nothing of such a path's content. A nil visible shows all paths.
//
// A tool's own failure is a Result. The error wraps ErrLost, or is that of ctx, whose end kills the call.
func (c *Client) Call(ctx context.Context, call Call, visible func(path string) bool) (Result, error) {
	result, err := c.call(ctx, call, visible)
	if err != nil {
		return Result{}, fmt.Errorf("calling %s: %w", call.Tool, err)
	}
	return result, nil
}

func (c *Client) call(ctx context.Context, call Call, visible func(path string) bool) (Result, error) {
	found := newListing(visible)
	var whole []byte
	req := call.request(OpCall)
	req.HideContent = !found.shows(call.Path)
	reply, err := c.requestFollowingLinks(ctx, req, found, func(reply Reply) error {
		if len(reply.Path) > 0 {
			return found.add(reply)
		}
		whole = append(whole, reply.Data...)
		if len(whole) > MaxWhole {
			return fmt.Errorf("%w: it sent more than %d bytes of output", ErrLost, MaxWhole)
		}
		return nil
	})
	switch {
	case errors.Is(err, errListingFull):
		return Result{Text: found.endingWith(fmt.Sprintf(cutNotice, found.lines))}, nil
	case err != nil:
		return Result{}, err
	case found.lines > 0 && !reply.IsError:
		return Result{Text: found.endingWith("")}, nil
	case !reply.IsError:
		notice, err := c.unmatchedGlobNotice(ctx, call, visible)
		if err != nil {
			return Result{}, err
		}
		reply.Text = strings.Join(append([]string{cmp.Or(notice, reply.Text)}, found.notes()...), "\n")
	}
	result := Result{
		Text: Truncate(reply.Text + lookAlikeNote(string(reply.Path), found.shows)), Whole: strings.ToValidUTF8(string(whole), ""),
		IsError: reply.IsError, WriteRefused: reply.WriteRefused, Stale: reply.Stale,
	}
	if call.Program != nil && !reply.IsError && reply.DepsPatch != nil {
		if err := CheckDepsPatch(reply.DepsPatch); err != nil {
			return Result{}, fmt.Errorf("%w: it sent a patch of deps that %w", ErrLost, err)
		}
		result.DepsPatch = reply.DepsPatch
	}
	return result, nil
}

// lookAlikeNote suggests name, an existing path that looks like the call's missing path, if name may be shown.
func lookAlikeNote(name string, shows func(path string) bool) string {
	if !isLocal(name) || !shows(name) {
		return ""
	}
	quoted := strconv.QuoteToASCII(name)
	if quoted != `"`+name+`"` {
		quoted = fmt.Sprintf("%s, which in escapes is %s", strings.ToValidUTF8(strings.ReplaceAll(name, "\n", " "), "\uFFFD"), quoted)
	}
	return fmt.Sprintf("\n[A name that looks alike exists: %s.]", quoted)
}
