package toolboxrpc

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// MaxResult is the most bytes that the text of a Result has.
const MaxResult = wire.MaxResult

// MaxWhole is the most bytes that are kept of an output which a Result shows only in part.
const MaxWhole = wire.MaxWhole

// Call is one use of a tool that the gate has let through.
type Call struct {
	Tool string
	// Args are valid, and have their defaults filled in.
	Args tool.Args
	// Path is, for a file tool, the resolved path that was judged. The path in Args is not used.
	Path string
	// Regions say, for a process tool, where the workspace is not just read-only.
	Regions []workspace.Region
	// Hidden holds globs, relative to the workspace. A process cannot read what they match when it
	// starts, nor anything below it, whatever Regions say.
	Hidden workspace.Globs
	// Rules complete Regions where the policy's rules have globs.
	Rules *workspace.Rules
	// Program is set for a custom tool, and runs in place of a built-in one.
	Program *Program
	// Expect, if set, is the Fingerprint of a Preview. write_file and edit_file then change nothing
	// unless the file still has it.
	Expect string
	// Approved gives a process the home of approved calls, which no other call can reach.
	Approved bool
	// GuardGit undoes what a process changes of what git executes, and fails the call if it changed any.
	GuardGit bool
	// BesideGit is that of sandbox.Command.
	BesideGit []workspace.Written
	// Alone makes a process wait for those of other calls, and them for it.
	Alone bool
	// Proxy, if set, is the unix socket to which a process's connections to its proxy are relayed.
	Proxy string
	// Follow reports whether the policy allows the call, unasked, on a path other than its own. A search or a glob
	// follows the links to such paths, and a Preview points to one that looks like a missing Path. Nil allows none.
	Follow func(path string) bool
}

func (c Call) request(op wire.Op) wire.Request {
	return wire.Request{
		Op: op, Tool: c.Tool, Args: c.Args, Path: []byte(c.Path), Regions: c.Regions, Hidden: c.Hidden, Rules: c.Rules,
		Program: (*wire.Program)(c.Program), Expect: c.Expect, Approved: c.Approved, GuardGit: c.GuardGit, Alone: c.Alone, Proxy: c.Proxy,
		BesideGit: c.BesideGit,
	}
}

// Program is a custom tool. It runs in the sandbox, with no shell.
type Program struct {
	Command []string
	// Input is its standard input.
	Input   []byte
	Timeout time.Duration
}

// Result is what the model reads.
type Result struct {
	// Text is valid UTF-8 and not empty.
	Text    string
	IsError bool
	// Whole is the tool's output, up to MaxWhole bytes of valid UTF-8, where Text has only a part of it.
	Whole string
	// WriteRefused is set when a process failed and its output suggests a read-only file system.
	WriteRefused bool
	// Stale is set, with IsError, when nothing was written because the file is not as Call.Expect says.
	Stale bool
	// DepsPatch is the JSON object, if any, that a Program wrote to $GATEHOUSE_DEPS_PATCH before it exited with 0.
	DepsPatch json.RawMessage
}

// Call runs a tool. Listings and searches leave out the paths for which visible is false; nil shows all.
// A failed edit of such a path does not say where in the file the trouble is.
// A tool's own failure is a Result. The error is that of ctx, whose end kills the call, or wraps ErrLost.
func (c *Client) Call(ctx context.Context, call Call, visible func(path string) bool) (Result, error) {
	if call.Program == nil && lists(call.Tool) {
		result, err := c.list(ctx, call, visible)
		if err != nil {
			return Result{}, fmt.Errorf("calling %s: %w", call.Tool, err)
		}
		return result, nil
	}
	shows := newListing(visible).shows
	var whole []byte
	req := call.request(wire.Call)
	req.Blind = (call.Tool == tool.EditFile || call.Tool == tool.WriteFile) && !shows(call.Path)
	reply, err := c.request(ctx, req, func(reply wire.Reply) error {
		if whole = append(whole, reply.Data...); len(whole) > MaxWhole {
			return fmt.Errorf("%w: it sent more than %d bytes of output", ErrLost, MaxWhole)
		}
		return nil
	})
	if err != nil {
		return Result{}, fmt.Errorf("calling %s: %w", call.Tool, err)
	}
	reply.Text += lookAlikeNote(string(reply.Path), shows)
	result := Result{
		Text: wire.Bounded(reply.Text), Whole: strings.ToValidUTF8(string(whole), ""),
		IsError: reply.IsError, WriteRefused: reply.WriteRefused, Stale: reply.Stale,
	}
	if call.Program != nil && !reply.IsError && reply.DepsPatch != nil {
		if err := wire.CheckDepsPatch(reply.DepsPatch); err != nil {
			return Result{}, fmt.Errorf("calling %s: %w: it sent a patch of deps that %w", call.Tool, ErrLost, err)
		}
		result.DepsPatch = reply.DepsPatch
	}
	return result, nil
}

// lookAlikeNote points to a path that could be taken for a missing one, if there is one that may be shown.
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
