// Package forgetest has stand-ins for the APIs of GitHub and GitLab, for tests. Each has one private repository, and
// serves no git. They follow the forges' documentation, and have not been compared with the real servers.
package forgetest

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"

	"github.com/onsi/ginkgo/v2"
)

// Server is a running stand-in.
type Server struct {
	// URL is the repository's address, and Transport trusts the server.
	URL       string
	Transport http.RoundTripper
	// Token may write to the repository, and ReadToken may only read it.
	Token, ReadToken string

	mu    sync.Mutex
	state State
}

// State is what a stand-in holds.
type State struct {
	// Branches maps each branch to its commit.
	Branches map[string]string
	Labels   []string
	// PullRequests are numbered from 1.
	PullRequests []*PullRequest
	Archived     bool
	// NoDrafts, Minted and the fields below them are only GitHub's.
	NoDrafts bool
	Minted   []Minted
	// AppRights are the rights of the App's installation.
	AppRights map[string]string
	// ShortTokens has the App's tokens expire within seconds.
	ShortTokens bool
}

// PullRequest is a pull request of a stand-in.
type PullRequest struct {
	Base, Branch, Title, Description string
	Labels                           []string
	Draft, Closed, Merged, FromFork  bool
}

type object = map[string]any

const (
	repositoryID = 7
	forkID       = 8
	// maxPerPage is small, so that short lists have several pages.
	maxPerPage = 3
)

// start serves the handler until the spec ends.
func start(path string, routes func(*Server) http.Handler) *Server {
	s := &Server{Token: rand.Text(), ReadToken: rand.Text(), state: State{Branches: map[string]string{"main": "0"}}}
	handler := routes(s)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.With(func(*State) { handler.ServeHTTP(w, r) })
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	ginkgo.DeferCleanup(server.Close)
	s.URL, s.Transport = server.URL+path, server.Client().Transport
	return s
}

// With lets a test read or change the state between requests.
func (s *Server) With(use func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.state)
}

func (s *State) hasOpen(base, branch string) bool {
	return slices.ContainsFunc(s.PullRequests, func(pr *PullRequest) bool {
		return pr.Base == base && pr.Branch == branch && !pr.Closed && !pr.Merged && !pr.FromFork
	})
}

// numbered returns the pull request that a request's path names, or nil.
func (s *State) numbered(r *http.Request) (int, *PullRequest) {
	number, _ := strconv.Atoi(r.PathValue("number"))
	if number < 1 || number > len(s.PullRequests) {
		return 0, nil
	}
	return number, s.PullRequests[number-1]
}

// addLabels creates the labels that the repository lacks, as both forges do.
func (s *State) addLabels(pr *PullRequest, names []string) {
	for _, name := range names {
		if !slices.Contains(s.Labels, name) {
			s.Labels = append(s.Labels, name)
		}
		if !slices.Contains(pr.Labels, name) {
			pr.Labels = append(pr.Labels, name)
		}
	}
}

func labelObjects(names []string) []object {
	labels := []object{}
	for i, name := range names {
		labels = append(labels, object{"id": i + 1, "name": name})
	}
	return labels
}

func (pr *PullRequest) sourceID() int {
	if pr.FromFork {
		return forkID
	}
	return repositoryID
}

// pageOf returns the page that a request asks for, and the number of the next one or "".
func pageOf(r *http.Request, items []object) (page []object, next string) {
	number, _ := strconv.Atoi(r.URL.Query().Get("page"))
	number = max(number, 1)
	if number*maxPerPage < len(items) {
		next = strconv.Itoa(number + 1)
	}
	return items[min((number-1)*maxPerPage, len(items)):min(number*maxPerPage, len(items))], next
}

// decode reads a request's JSON, and refuses a field that the stand-in does not know.
func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		refuse(w, http.StatusBadRequest, "Problems parsing JSON: "+err.Error())
		return false
	}
	return true
}

func refuse(w http.ResponseWriter, status int, message any) {
	answer(w, status, object{"message": message})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
