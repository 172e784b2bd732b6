//go:build linux

package agent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/repository/gittest"
)

const (
	forgeToken = "forge-token-0123456789"
	runBranch  = "gatehouse/team/run"

	// These hide nothing, as taking files out of git's objects is slow.
	asksToPublish   = `{profile: coding, gating: {default: allow}, sandbox: {hidden: []}}`
	allowsToPublish = `{profile: coding, gating: {default: allow}, sandbox: {hidden: []}, publishing: {action: allow}}`
)

// fakeForge is a real git server, with as much of Gitea's API as pull requests need. Reading git needs no credential.
type fakeForge struct {
	gittest.Origin
	mu    sync.Mutex
	pulls []pull
	// before sees each request that has the token, and may answer it. serve gives the usual answer to one for the API.
	before func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) (answered bool)
	// withToken counts the requests that had the token.
	withToken int
}

type pull struct{ Title, Body, Base, Head, State string }

func newForge(files tree) *fakeForge {
	f := &fakeForge{}
	f.Origin = gittest.Listen(gittest.Host, f.guard).Beside("acme/app", files)
	f.git("config", "http.receivepack", "true")
	return f
}

func (f *fakeForge) git(args ...string) string { GinkgoHelper(); return gittest.Git(f.Dir, args...) }

func (f *fakeForge) with(use func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	use()
}

func (f *fakeForge) pullRequests() (all []pull) {
	f.with(func() { all = slices.Clone(f.pulls) })
	return all
}

// commitOn has a person commit files to a branch, which starts at main if it is new.
func (f *fakeForge) commitOn(branch string, files tree) string {
	GinkgoHelper()
	if f.git("branch", "--list", branch) == "" {
		f.git("branch", branch)
	}
	f.git("checkout", "-q", branch)
	f.Commit(files)
	f.git("checkout", "-q", "main")
	return f.git("rev-parse", branch)
}

func isPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "git-receive-pack") }

func isCreation(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pulls")
}

func (f *fakeForge) guard(w http.ResponseWriter, r *http.Request) bool {
	defer GinkgoRecover()
	f.mu.Lock()
	defer f.mu.Unlock()
	_, password, _ := r.BasicAuth()
	hasToken, isAPI := password == forgeToken || r.Header.Get("Authorization") == "token "+forgeToken, strings.HasPrefix(r.URL.Path, "/api/")
	if !hasToken {
		if isAPI || strings.Contains(r.URL.String(), "git-receive-pack") {
			w.WriteHeader(http.StatusUnauthorized)
			return false
		}
		return true
	}
	f.withToken++
	if f.before != nil && f.before(w, r, f.serveAPI) {
		return false
	}
	if isAPI {
		f.serveAPI(w, r)
	}
	return !isAPI
}

func (f *fakeForge) serveAPI(w http.ResponseWriter, r *http.Request) {
	var answer any
	switch r.Method {
	case http.MethodGet:
		listed := []any{}
		for i, p := range f.pulls {
			if p.State == r.URL.Query().Get("state") {
				listed = append(listed, f.describe(i))
			}
		}
		answer = listed
	case http.MethodPost:
		p := pull{State: "open"}
		Expect(json.NewDecoder(r.Body).Decode(&p)).To(Succeed())
		if slices.ContainsFunc(f.pulls, func(other pull) bool { return other.State == "open" && other.Head == p.Head }) {
			http.Error(w, `{"message": "pull request already exists for these targets"}`, http.StatusConflict)
			return
		}
		f.pulls = append(f.pulls, p)
		answer = f.describe(len(f.pulls) - 1)
	default:
		var edit pull
		Expect(json.NewDecoder(r.Body).Decode(&edit)).To(Succeed())
		i := must(strconv.Atoi(path.Base(r.URL.Path))) - 1
		f.pulls[i].Title, f.pulls[i].Body = edit.Title, edit.Body
		answer = f.describe(i)
	}
	Expect(json.NewEncoder(w).Encode(answer)).To(Succeed())
}

// describe gives the branch's tip as the commit of a closed pull request too.
func (f *fakeForge) describe(i int) args {
	p := f.pulls[i]
	return args{
		"number": i + 1, "html_url": fmt.Sprint("https://forge.example/pulls/", i+1), "title": p.Title, "body": p.Body, "state": p.State,
		"base": args{"label": p.Base}, "head": args{"label": p.Head, "sha": f.git("branch", "--list", "--format=%(objectname)", p.Head)},
	}
}

// run returns a run that changes a clone by a command, and may publish that unasked.
func (f *fakeForge) run(command string) *run {
	GinkgoHelper()
	return publishing(f.URL, f.Authority, forgeToken, command)
}

func publishing(url, authority, token, command string) *run {
	GinkgoHelper()
	answer := script.Turn{Say: "# Change the app\n\nIt was old."}
	r := newRun(tree{"tree/": "", "base/": ""}, calls(bash(command)), answer, answer, answer)
	r.gateway.state.policies = policyOf(allowsToPublish)
	r.git, r.authorities, r.dir, r.scratch = r.toolbox, authority, r.dir+"/tree", ""
	r.startToolbox()
	r.secrets.Store("forge/token", token)
	r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: url}}
	r.spec.Outputs = &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{Forge: v1alpha1.ForgeGitea, SecretRef: v1alpha1.SecretReference{Name: "forge"}}}
	return r
}

func (r *run) asking() *run {
	r.gateway.state.policies = policyOf(asksToPublish)
	return r
}
