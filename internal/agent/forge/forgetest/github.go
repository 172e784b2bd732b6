package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
)

// The GitHub App that is installed on the repository.
const (
	AppID          = "1234"
	InstallationID = "5678"
)

// Minted is a token that the App was given.
type Minted struct {
	Token        string
	Repositories []string
	Rights       map[string]string
}

type github struct {
	*Server
	appKey *rsa.PublicKey
}

// GitHub starts a GitHub Enterprise Server with the repository acme/shop, and an App that has the given key.
func GitHub(appKey *rsa.PublicKey) *Server {
	return start("/acme/shop.git", func(s *Server) http.Handler {
		s.state.AppRights = map[string]string{"contents": "write", "pull_requests": "write", "administration": "write"}
		g := github{s, appKey}
		const repo = " /api/v3/repos/acme/shop"
		mux := http.NewServeMux()
		mux.HandleFunc("POST /api/v3/app/installations/"+InstallationID+"/access_tokens", g.mint)
		mux.HandleFunc("GET"+repo+"/pulls", g.authorized(g.list))
		mux.HandleFunc("POST"+repo+"/pulls", g.authorized(g.create))
		mux.HandleFunc("PATCH"+repo+"/pulls/{number}", g.authorized(g.update))
		mux.HandleFunc("POST"+repo+"/issues/{number}/labels", g.authorized(g.label))
		mux.HandleFunc("GET"+repo+"/labels", g.authorized(func(w http.ResponseWriter, r *http.Request) { g.page(w, r, labelObjects(s.state.Labels)) }))
		mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
		return mux
	})
}

func (g github) mint(w http.ResponseWriter, r *http.Request) {
	signed, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(signed, &claims, func(*jwt.Token) (any, error) { return g.appKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(AppID), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	if !isBearer || err != nil || claims.IssuedAt == nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
		refuse(w, http.StatusUnauthorized, "A JSON web token could not be decoded")
		return
	}
	var asked struct {
		Repositories []string
		Permissions  map[string]string
	}
	if !decode(w, r, &asked) {
		return
	}
	if slices.ContainsFunc(asked.Repositories, func(name string) bool { return name != "shop" }) {
		refuse(w, http.StatusUnprocessableEntity, "There is at least one repository that does not exist or is not accessible to the parent installation.")
		return
	}
	for right, level := range asked.Permissions {
		if granted := g.state.AppRights[right]; granted != level && granted != "write" {
			refuse(w, http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
			return
		}
	}
	if asked.Permissions == nil {
		asked.Permissions = g.state.AppRights
	}
	lifetime := time.Hour
	if g.state.ShortTokens {
		lifetime = 30 * time.Second
	}
	minted := Minted{Token: "ghs_" + rand.Text(), Repositories: asked.Repositories, Rights: asked.Permissions}
	g.state.Minted = append(g.state.Minted, minted)
	answer(w, http.StatusCreated, object{"token": minted.Token, "expires_at": time.Now().Add(lifetime).UTC().Format(time.RFC3339), "permissions": minted.Rights})
}

func (g github) authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		levels := map[string]string{g.Token: "write", g.ReadToken: "read"}
		for _, minted := range g.state.Minted {
			levels[minted.Token] = minted.Rights["pull_requests"]
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		level, known := levels[token]
		writes := r.Method != http.MethodGet
		switch {
		case r.UserAgent() == "":
			refuse(w, http.StatusForbidden, "Please make sure your request has a User-Agent header")
		case token == "":
			refuse(w, http.StatusNotFound, "Not Found")
		case !known || (scheme != "Bearer" && scheme != "token"):
			refuse(w, http.StatusUnauthorized, "Bad credentials")
		case level == "" || (writes && level != "write"):
			refuse(w, http.StatusForbidden, "Resource not accessible by personal access token")
		case writes && g.state.Archived:
			refuse(w, http.StatusForbidden, "Repository was archived so is read-only.")
		default:
			next(w, r)
		}
	}
}

func (g github) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	// GitHub ignores a head with no owner. The fork here has the same owner.
	_, branch, filtered := strings.Cut(query.Get("head"), ":")
	listed := []object{}
	for i, pr := range slices.Backward(g.state.PullRequests) {
		if (!filtered || pr.Branch == branch) && (query.Get("state") == "all" || (!pr.Closed && !pr.Merged)) {
			listed = append(listed, g.show(r, i+1, pr))
		}
	}
	g.page(w, r, listed)
}

func (g github) create(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	if !decode(w, r, &asked) {
		return
	}
	invalid := func(problem object) {
		problem["resource"] = "PullRequest"
		answer(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{problem}})
	}
	switch {
	case g.state.Branches[asked.Base] == "":
		invalid(object{"field": "base", "code": "invalid"})
	case g.state.Branches[asked.Head] == "":
		invalid(object{"field": "head", "code": "invalid"})
	case asked.Title == "" || utf8.RuneCountInString(asked.Title) > 256:
		invalid(object{"field": "title", "code": "invalid"})
	case utf8.RuneCountInString(asked.Body) > 65536:
		invalid(object{"code": "custom", "message": "body is too long (maximum is 65536 characters)"})
	case asked.Draft && g.state.NoDrafts:
		refuse(w, http.StatusUnprocessableEntity, "Draft pull requests are not supported in this repository.")
	case g.state.hasOpen(asked.Base, asked.Head):
		invalid(object{"code": "custom", "message": "A pull request already exists for acme:" + asked.Head + "."})
	default:
		pr := &PullRequest{Base: asked.Base, Branch: asked.Head, Title: asked.Title, Description: asked.Body, Draft: asked.Draft}
		g.state.PullRequests = append(g.state.PullRequests, pr)
		answer(w, http.StatusCreated, g.show(r, len(g.state.PullRequests), pr))
	}
}

func (g github) update(w http.ResponseWriter, r *http.Request) {
	number, pr := g.state.numbered(r)
	if pr == nil {
		refuse(w, http.StatusNotFound, "Not Found")
	} else if decode(w, r, &struct{ Title, Body *string }{&pr.Title, &pr.Description}) {
		answer(w, http.StatusOK, g.show(r, number, pr))
	}
}

func (g github) label(w http.ResponseWriter, r *http.Request) {
	var names []string
	if _, pr := g.state.numbered(r); pr == nil {
		refuse(w, http.StatusNotFound, "Not Found")
	} else if decode(w, r, &names) {
		g.state.addLabels(pr, names)
		answer(w, http.StatusOK, labelObjects(pr.Labels))
	}
}

func (g github) page(w http.ResponseWriter, r *http.Request, items []object) {
	page, next := pageOf(r, items)
	if next != "" {
		w.Header().Set("Link", fmt.Sprintf(`<https://%s%s?page=%s>; rel="next"`, r.Host, r.URL.Path, next))
	}
	answer(w, http.StatusOK, page)
}

func (g github) show(r *http.Request, number int, pr *PullRequest) object {
	shown := object{
		"number": number, "html_url": fmt.Sprintf("https://%s/acme/shop/pull/%d", r.Host, number),
		"state": "open", "merged_at": nil, "title": pr.Title, "body": pr.Description, "draft": pr.Draft,
		"base": object{"ref": pr.Base, "repo": object{"id": repositoryID}},
		"head": object{"ref": pr.Branch, "sha": g.state.Branches[pr.Branch], "repo": object{"id": pr.sourceID()}},
	}
	if pr.Closed || pr.Merged {
		shown["state"] = "closed"
	}
	if pr.Merged {
		shown["merged_at"] = "2026-01-02T03:04:05Z"
	}
	return shown
}
