package forge

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxQuoted = 300
	// maxRetryAfter is the longest window of the forges' rate limits.
	maxRetryAfter = time.Hour
	checkAddress  = "check outputs.pullRequest.forge and apiURL"
)

var neededRights = map[v1alpha1.Forge]string{
	v1alpha1.ForgeGitHub: "write access to its contents and pull requests",
	v1alpha1.ForgeGitLab: "the scope api and the role Developer",
	v1alpha1.ForgeGitea:  "write access, the scope write:repository, and for labels write:issue",
}

// classify says what an answer that is not a success means, and what to do about it.
func (t *transport) classify(req *http.Request, resp *http.Response, body []byte) *Error {
	status, host := resp.StatusCode, t.repo.api.Host
	message := redact(req, messageOf(body))
	answer := text.Line(strconv.Itoa(status)+" "+cmp.Or(message, http.StatusText(status)), maxQuoted)
	says := func(phrase string) bool { return strings.Contains(strings.ToLower(message), phrase) }
	isMinting := strings.HasSuffix(req.URL.Path, "/access_tokens")

	var e *Error
	switch {
	case status == http.StatusTooManyRequests, says("submitted too quickly"),
		status == http.StatusForbidden && (says("rate limit") || says("abuse detection") || isExhausted(resp.Header) || resp.Header.Get("Retry-After") != ""):
		e = errorf(RateLimited, "%s limits the rate of requests (%s); wait, or publish fewer runs at once", host, answer)
		// GitHub asks for a minute where it names no time.
		e.RetryAfter = cmp.Or(retryAfter(resp.Header), time.Minute)
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict && says("resource lock"):
		e = errorf(Unavailable, "%s is not available (%s); wait for it to recover", host, answer)
		e.RetryAfter = retryAfter(resp.Header)
	case status < 400:
		target, _, _ := strings.Cut(redact(req, resp.Header.Get("Location")), "?")
		e = errorf(Refused, "%s redirects to %s, and the credential follows no redirect; if the repository %s has moved, use its new address in workspace.git.url, or else %s",
			host, text.Line(target, maxQuoted), t.repo, checkAddress)
	case isMinting:
		e = errorf(CredentialRefused, "%s gives the GitHub App no token for %s (%s); check appID, installationID and privateKey in the Secret %q, "+
			"and that the App is installed on the repository with %s, and to its workflows if the change edits one", host, t.repo, answer, t.secret, neededRights[t.repo.forge])
	case status == http.StatusUnauthorized:
		e = errorf(CredentialRefused, "%s refuses the credential (%s); put a valid one in the Secret %q", host, answer, t.secret)
	case says("archived"):
		e = t.archived()
	case status == http.StatusForbidden:
		e = errorf(CredentialRefused, "the credential in the Secret %q lacks a right on %s (%s); it needs %s", t.secret, t.repo, answer, neededRights[t.repo.forge])
	case status == http.StatusNotFound:
		e = errorf(CredentialRefused, "%s shows no repository %s to the credential in the Secret %q (%s); it needs %s. If it has that, %s",
			t.repo.api, t.repo, t.secret, answer, neededRights[t.repo.forge], checkAddress)
	case says("request already exists"):
		e = errorf(Exists, "the branch already has an open pull request in %s (%s)", t.repo, answer)
	case says("draft pull requests are not supported"):
		e = errorf(Refused, "%s cannot have draft pull requests; remove outputs.pullRequest.draft", t.repo)
	default:
		e = errorf(Refused, "%s refuses the pull request in %s (%s); check outputs.pullRequest.base and branch, and the repository's settings", host, t.repo, answer)
	}
	if e.Kind == CredentialRefused {
		e.deniedWith = status
	}
	return e
}

func (t *transport) archived() *Error {
	return errorf(Refused, "the repository %s is archived; unarchive it, or leave it out", t.repo)
}

func (t *transport) pullRequestsOff() *Error {
	return errorf(Refused, "the repository %s takes no pull requests; turn them on in its settings", t.repo)
}

// deniedWith returns the HTTP status with which the forge refused the credential, or 0 for any other error.
func deniedWith(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.deniedWith
	}
	return 0
}

// messageOf collects the explanations in an error's JSON. The forges give strings, lists and objects.
func messageOf(body []byte) string {
	body = body[:min(len(body), 64<<10)]
	if !gjson.ValidBytes(body) {
		return ""
	}
	var parts []string
	for _, field := range gjson.GetManyBytes(body, "message", "errors", "error", "error_description") {
		for _, item := range field.Array() {
			if part := cmp.Or(item.Get("message").String(), item.String()); part != "" {
				parts = append(parts, part)
			}
		}
	}
	return strings.Join(parts, ": ")
}

// redact removes a request's credential from a text, as some servers quote a token that they refuse.
func redact(req *http.Request, s string) string {
	for _, header := range []string{"Authorization", "Private-Token"} {
		if words := strings.Fields(req.Header.Get(header)); len(words) > 0 {
			s = strings.ReplaceAll(s, words[len(words)-1], "[credential]")
		}
	}
	return s
}

func isExhausted(h http.Header) bool {
	return cmp.Or(h.Get("X-RateLimit-Remaining"), h.Get("RateLimit-Remaining")) == "0"
}

// retryAfter returns how long an answer asks its client to wait, or 0. Times are measured on the server's clock.
func retryAfter(h http.Header) time.Duration {
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	bounded := func(seconds int64) time.Duration {
		return time.Duration(min(max(seconds, 1), int64(maxRetryAfter.Seconds()))) * time.Second
	}
	if seconds, err := strconv.ParseInt(h.Get("Retry-After"), 10, 64); err == nil {
		return bounded(seconds)
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return bounded(at.Unix() - now.Unix())
	}
	if reset, err := strconv.ParseInt(cmp.Or(h.Get("X-RateLimit-Reset"), h.Get("RateLimit-Reset")), 10, 64); err == nil && isExhausted(h) {
		return bounded(reset - now.Unix())
	}
	return 0
}
