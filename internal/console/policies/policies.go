// Package policies has the console's pages for ToolPolicies and ClusterToolPolicies. A person reads one, tries calls against
// it, and replays finished runs against an edited copy. No call is run, and nothing is saved.
package policies

import (
	"context"
	"io"
	"net/http"
	"strings"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// The values of the query parameter "tab".
const (
	rulesTab = ""
	yamlTab  = "yaml"
	editTab  = "edit"
)

// Register adds the package's pages.
func Register(router *web.Router) {
	s := &server{judging: newJudgingLimit(), replaying: newReplayLimit()}
	router.Live(consolepath.Policies, showList, web.WatchList(index.Policies))
	for _, path := range []string{consolepath.Policies + "/{namespace}/{name}", "/clusterpolicies/{name}"} {
		router.Handle("GET "+path, s.show)
		router.Handle("POST "+path, s.edit)
	}
}

// server holds the limits that everybody's requests share.
type server struct{ judging, replaying *limit }

// page is what the page of one policy shows.
type page struct {
	*object
	Tab string
	// Invalid lists why the stored policy does not load.
	Invalid []problem
	// Guardrails are those of a ToolPolicy's namespace. Choices are the ToolPolicies that a guardrail can be tried with.
	Guardrails guardrails
	Choices    []string

	Call    typedCall
	Verdict *verdict
	// Text is the policy's YAML, or the person's copy of it if Posted is set.
	Text   string
	Posted bool
	Draft  *draft
	Runs   string
	Replay *replayed
	Err    error
}

func (s *server) show(r *web.Request) (web.Response, error) {
	p, err := newPage(r, r.Query("tab"))
	if err != nil {
		return nil, err
	}
	p.Call = readCall(func(name string) string { return strings.ReplaceAll(r.URL.Query().Get(name), "\r\n", "\n") })
	if p.Tab != rulesTab {
		p.Text, err = gitYAML(p.raw)
		return p.response(), err
	}
	if !p.isCluster() {
		if p.Guardrails, err = readGuardrails(r.Context(), r.Client, nil); err != nil {
			return nil, err
		}
	}
	if p.Call.Chosen != "" {
		p.Verdict, p.Err = s.try(r, p.object, p.Call)
	}
	return p.response(), nil
}

func (s *server) edit(r *web.Request) (web.Response, error) {
	text, action := withoutBOM(r.Field("yaml")), r.Field("action")
	if action == "download" {
		return web.File{Name: r.Name() + ".yaml", Write: func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}}, nil
	}
	p, err := newPage(r, editTab)
	p.Text, p.Posted, p.Err = text, true, err
	p.Call, p.Runs = readCall(r.Field), r.Field("runs")
	if err == nil {
		s.judgeDraft(r, p, text, action)
	}
	return p.response(), nil // The page shows any error, and keeps what was typed.
}

func (s *server) judgeDraft(r *web.Request, p *page, text, action string) {
	stored := p.object
	p.Draft, p.Err = limited(r, s.judging, func(context.Context) (*draft, error) { return readDraft(text, stored), nil })
	switch {
	case p.Err != nil, p.Draft.object == nil:
	case action == "try":
		p.Verdict, p.Err = s.try(r, p.Draft.object, p.Call)
	case action == "replay":
		asked := replayRequest{stored: stored, edited: p.Draft.object, with: p.Call.With, runs: p.Runs}
		p.Replay, p.Err = limited(r, s.replaying, func(ctx context.Context) (*replayed, error) { return asked.run(ctx, r.Client) })
	}
}

func (s *server) try(r *web.Request, subject *object, call typedCall) (*verdict, error) {
	return limited(r, s.judging, func(ctx context.Context) (*verdict, error) { return call.judge(ctx, r.Client, subject) })
}

// newPage reads the policy that the path names. With an error, the page still has the policy's kind and name.
func newPage(r *web.Request, tab string) (*page, error) {
	p := &page{object: named(r.PathValue("namespace"), r.Name()), Tab: tab}
	if tab != rulesTab && tab != yamlTab && tab != editTab {
		return p, web.BadInput("a policy has no tab %.40q: check the link", tab)
	}
	stored, err := read(r.Context(), r.Client, p.Metadata.Namespace, r.Name())
	if err != nil {
		return p, err
	}
	p.object, p.Invalid = stored, stored.problems()
	if p.isCluster() && tab != yamlTab {
		p.Choices, err = choices(r)
	}
	return p, err
}

// choices returns the ToolPolicies that the person may list, as NAMESPACE/NAME.
func choices(r *web.Request) (names []string, err error) {
	snapshot, err := index.Read(r.Context(), r.Session.Index, index.Policies, r.Namespace)
	if client.LacksRight(err) {
		return nil, nil
	}
	for _, p := range sorted(snapshot.Items) {
		names = append(names, p.Namespace+"/"+p.Name)
	}
	return names, err
}

func (p *page) response() web.Page {
	status := http.StatusOK
	switch {
	case isBusy(p.Err):
		status = http.StatusTooManyRequests
	case p.Err != nil:
		status = web.StatusOf(p.Err)
	case p.Draft != nil && p.Draft.object == nil:
		status = http.StatusBadRequest
	}
	return web.Page{Title: p.Metadata.Name, Section: consolepath.Policies, Status: status, Body: policyPage(p)}
}

// tools returns the tools to choose from: those of the copy, if there is a valid one.
func (p *page) tools() toolChoice {
	if p.Draft != nil && p.Draft.object != nil {
		return toolsOf(p.Draft.object, p.Call.Chosen)
	}
	return toolsOf(p.object, p.Call.Chosen)
}

// decidedBy reports whether a rule of the page's policy gave the verdict.
func (p *page) decidedBy(r rule) bool {
	return p.Verdict != nil && r.gave(p.cited(), p.Verdict.Rule)
}

func (p *page) subtitle() string {
	if p.isCluster() {
		return "ClusterToolPolicy: a guardrail, which can only tighten"
	}
	return "ToolPolicy in " + p.Metadata.Namespace
}
