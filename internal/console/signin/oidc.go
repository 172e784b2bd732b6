package signin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/session"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	callbackPath = "/oidc/callback"
	maxCause     = 600
	tellAdmin    = "If this goes on, show this page to the console's administrator."
)

// OIDCOptions configure sign-in through a provider.
type OIDCOptions struct {
	Origin   *url.URL
	Provider Provider
	Mapping  Mapping
	// Lifetime is how long a session lasts. The provider is not asked again within it.
	Lifetime time.Duration
	// Cluster is the console's own account, which may impersonate.
	Cluster *rest.Config
	Log     *slog.Logger
}

// OIDC signs people in with the authorization code flow and PKCE, and impersonates them. It keeps no token.
type OIDC struct {
	options  OIDCOptions
	provider *providerClient
	attempts attemptCookies
}

// NewOIDC checks the options. It sends no request.
func NewOIDC(o OIDCOptions) (*OIDC, error) {
	if err := o.Mapping.Validate(); err != nil {
		return nil, err
	}
	provider, err := newProviderClient(o.Provider, o.Origin.String()+callbackPath)
	if err != nil {
		return nil, err
	}
	return &OIDC{options: o, provider: provider, attempts: newAttemptCookies(o.Origin)}, nil
}

// CheckProvider logs why nobody can sign in yet, if that is so.
func (o *OIDC) CheckProvider() {
	if _, err := o.provider.discover(); err != nil {
		o.logUnavailable(err)
	}
}

func (o *OIDC) logUnavailable(err error) {
	o.options.Log.Error("The identity provider is not available; the next sign-in tries again", "error", text.Line(err.Error(), maxCause))
}

// Register implements console.SignIn.
func (o *OIDC) Register(mux *http.ServeMux, sessions *session.Store) http.HandlerFunc {
	mux.HandleFunc("GET "+callbackPath, func(w http.ResponseWriter, r *http.Request) { o.callback(w, r, sessions) })
	return o.begin
}

func (o *OIDC) begin(w http.ResponseWriter, r *http.Request) {
	a := newAttempt(r.URL)
	authURL, err := o.provider.authURL(a)
	if err != nil {
		o.logUnavailable(err)
		web.Prompt{
			Status: http.StatusServiceUnavailable, Title: "The identity provider is not available",
			Advice: "Try again in a minute. If this goes on, tell the console's administrator: its log has the cause.", Label: "Try again", To: a.returnTo,
		}.ServeHTTP(w, r)
		return
	}
	o.attempts.save(w, r, a)
	if r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		// This may be a form, such as a search. The CSP's form-action would stop its redirect to the provider.
		w.Header().Set("Refresh", "0; url="+authURL)
		web.Prompt{Status: http.StatusOK, Title: "Signing you in", Advice: "You are being taken to your identity provider.", Label: "Continue", To: authURL}.ServeHTTP(w, r)
		return
	}
	http.Redirect(w, r, authURL, http.StatusSeeOther)
}

func (o *OIDC) callback(w http.ResponseWriter, r *http.Request, sessions *session.Store) {
	a, found := o.attempts.take(w, r)
	if !found && sessions.Of(r) != nil { // The person pressed the back button.
		http.Redirect(w, r, "/", http.StatusSeeOther)
		return
	}
	if !found {
		web.Prompt{
			Status: http.StatusBadRequest, Title: "This sign-in has expired", Cause: "It took too long, was already used, or began in another browser.",
			Advice: "Sign in again. Your browser must accept cookies from this site.", Label: "Sign in again", To: "/",
		}.ServeHTTP(w, r)
		return
	}
	if refused := o.signIn(w, r, a, sessions); refused != nil {
		o.options.Log.Warn("Refused a sign-in", "reason", refused.title, "error", text.Line(refused.cause.Error(), maxCause))
		web.Prompt{
			Status: refused.status, Title: refused.title, Cause: text.Cut(view.Sentence(refused.cause), maxCause), Advice: tellAdmin, Label: "Sign in again", To: a.returnTo,
		}.ServeHTTP(w, r)
		return
	}
	// http.Redirect would clean the path, which localPath has checked as it is.
	w.Header().Set("Location", a.returnTo)
	w.WriteHeader(http.StatusSeeOther)
}

// refusal says why a sign-in failed.
type refusal struct {
	status int
	title  string
	cause  error
}

func (o *OIDC) signIn(w http.ResponseWriter, r *http.Request, a attempt, sessions *session.Store) *refusal {
	answer := r.URL.Query()
	if answer.Has("error") {
		cause := fmt.Errorf("it answered %.100q: %.300q", answer.Get("error"), answer.Get("error_description"))
		return &refusal{http.StatusForbidden, "The identity provider did not sign you in", cause}
	}
	said, err := o.claims(r.Context(), a, answer.Get("code"))
	if err != nil {
		return &refusal{http.StatusBadGateway, "The sign-in could not be completed", err}
	}
	person, err := o.options.Mapping.identity(said)
	if err != nil {
		return &refusal{http.StatusForbidden, "The console cannot accept your account", err}
	}
	deadline := time.Now().Add(o.options.Lifetime)
	kube, err := o.impersonate(r.Context(), person)
	if err == nil {
		err = sessions.Start(w, r, kube, deadline)
	}
	if status, is := errors.AsType[*apierrors.StatusError](err); is && apierrors.IsForbidden(err) {
		cause := fmt.Errorf("you signed in as %s. An administrator must add you to the chart's console.impersonate.\n\nThe cluster said: %w", person.UserName, status)
		return &refusal{http.StatusForbidden, "The cluster does not let the console act as you", cause}
	}
	if err != nil {
		return &refusal{http.StatusBadGateway, "The console cannot act as you in the cluster", err}
	}
	o.options.Log.Info("Signed in", "user", person.UserName, "groups", person.Groups, "subject", said["sub"])
	return nil
}

// claims returns the ID token's claims. Many providers keep the address or the groups out of the token, and give them as
// user info.
func (o *OIDC) claims(ctx context.Context, a attempt, code string) (claims, error) {
	granted, err := o.provider.exchange(ctx, a, code)
	if err != nil {
		return nil, err
	}
	var said claims
	if err := granted.id.Claims(&said); err != nil {
		return nil, fmt.Errorf("reading the ID token's claims: %w", err)
	}
	mapping := o.options.Mapping
	if mapping.hasName(said) && mapping.hasGroups(said) {
		return said, nil
	}
	info, err := o.provider.userInfo(ctx, granted)
	if err != nil {
		// Going on would give the person a whole session without their groups.
		return nil, fmt.Errorf("the ID token lacks your name or your groups, and the provider's user info cannot be used: %w", err)
	}
	mapping.complete(said, info)
	return said, nil
}

// impersonate returns a client that acts as a person. It asks the cluster whom it sees, because a proxy that dropped the
// headers would leave the console acting as itself.
func (o *OIDC) impersonate(ctx context.Context, person rest.ImpersonationConfig) (*client.Client, error) {
	config := rest.CopyConfig(o.options.Cluster)
	config.Impersonate = person
	kube, err := client.New(config, "")
	if err != nil {
		return nil, err
	}
	seen, err := kube.User(ctx)
	if err != nil {
		return nil, err
	}
	if seen.Username != person.UserName {
		return nil, fmt.Errorf("the cluster takes you for %q, and not for %q; a proxy in front of the API server may drop the headers of impersonation", seen.Username, person.UserName)
	}
	return kube, nil
}
