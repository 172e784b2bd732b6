package forgetest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const gitlabProject = "acme/web/shop"

var draftTitle = regexp.MustCompile(`(?i)^\s*(draft:|\[draft\]|\(draft\))`)

type gitlab struct{ *Server }

// GitLab starts a GitLab with the project acme/web/shop.
func GitLab() *Server {
	return start("/"+gitlabProject+".git", func(s *Server) http.Handler {
		g := gitlab{s}
		const project = " /api/v4/projects/{project}"
		mux := http.NewServeMux()
		mux.HandleFunc("GET"+project, g.authorized(func(w http.ResponseWriter, _ *http.Request) {
			answer(w, http.StatusOK, object{"id": repositoryID, "archived": s.state.Archived, "merge_requests_access_level": "enabled"})
		}))
		mux.HandleFunc("GET"+project+"/merge_requests", g.authorized(g.list))
		mux.HandleFunc("POST"+project+"/merge_requests", g.authorized(g.create))
		mux.HandleFunc("PUT"+project+"/merge_requests/{number}", g.authorized(g.update))
		mux.HandleFunc("GET"+project+"/labels", g.authorized(func(w http.ResponseWriter, r *http.Request) { g.page(w, r, labelObjects(s.state.Labels)) }))
		return mux
	})
}

func (g gitlab) authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, writes := r.Header.Get("Private-Token"), r.Method != http.MethodGet
		switch {
		case token != g.Token && token != g.ReadToken:
			refuse(w, http.StatusUnauthorized, "401 Unauthorized")
		case r.PathValue("project") != gitlabProject:
			refuse(w, http.StatusNotFound, "404 Project Not Found")
		case writes && token != g.Token:
			answer(w, http.StatusForbidden, object{"error": "insufficient_scope", "scope": "api",
				"error_description": "The request requires higher privileges than provided by the access token."})
		case writes && g.state.Archived:
			refuse(w, http.StatusForbidden, "403 Forbidden")
		default:
			next(w, r)
		}
	}
}

func (g gitlab) list(w http.ResponseWriter, r *http.Request) {
	branch, state := r.URL.Query().Get("source_branch"), r.URL.Query().Get("state")
	listed := []object{}
	for i, pr := range slices.Backward(g.state.PullRequests) {
		if shown := g.show(r, i+1, pr); (branch == "" || pr.Branch == branch) && (state == "" || state == "all" || state == shown["state"]) {
			listed = append(listed, shown)
		}
	}
	g.page(w, r, listed)
}

func (g gitlab) create(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Title, Description string
		Source             string `json:"source_branch"`
		Target             string `json:"target_branch"`
	}
	if !decode(w, r, &asked) {
		return
	}
	switch {
	case asked.Title == "" || utf8.RuneCountInString(asked.Title) > 255:
		refuse(w, http.StatusBadRequest, object{"title": []string{"is invalid"}})
	case g.state.Branches[asked.Target] == "":
		refuse(w, http.StatusBadRequest, object{"target_branch": []string{"does not exist"}})
	case g.state.Branches[asked.Source] == "":
		refuse(w, http.StatusBadRequest, object{"source_branch": []string{"does not exist"}})
	case g.state.hasOpen(asked.Target, asked.Source):
		refuse(w, http.StatusConflict, []string{"Another open merge request already exists for this source branch: !1"})
	default:
		pr := &PullRequest{Base: asked.Target, Branch: asked.Source, Title: asked.Title, Description: asked.Description}
		g.state.PullRequests = append(g.state.PullRequests, pr)
		answer(w, http.StatusCreated, g.show(r, len(g.state.PullRequests), pr))
	}
}

func (g gitlab) update(w http.ResponseWriter, r *http.Request) {
	number, pr := g.state.numbered(r)
	if pr == nil {
		refuse(w, http.StatusNotFound, "404 Not found")
		return
	}
	asked := struct {
		Title, Description *string
		AddLabels          string `json:"add_labels"`
	}{Title: &pr.Title, Description: &pr.Description}
	if decode(w, r, &asked) {
		g.state.addLabels(pr, strings.FieldsFunc(asked.AddLabels, func(r rune) bool { return r == ',' }))
		answer(w, http.StatusOK, g.show(r, number, pr))
	}
}

func (g gitlab) page(w http.ResponseWriter, r *http.Request, items []object) {
	page, next := pageOf(r, items)
	w.Header().Set("X-Next-Page", next)
	answer(w, http.StatusOK, page)
}

func (g gitlab) show(r *http.Request, number int, pr *PullRequest) object {
	state := "opened"
	switch {
	case pr.Merged:
		state = "merged"
	case pr.Closed:
		state = "closed"
	}
	return object{
		"id": 1000 + number, "iid": number, "web_url": fmt.Sprintf("https://%s/%s/-/merge_requests/%d", r.Host, gitlabProject, number),
		"state": state, "title": pr.Title, "description": pr.Description, "draft": draftTitle.MatchString(pr.Title),
		"target_branch": pr.Base, "source_branch": pr.Branch, "sha": g.state.Branches[pr.Branch],
		"target_project_id": repositoryID, "source_project_id": pr.sourceID(), "labels": pr.Labels,
	}
}
