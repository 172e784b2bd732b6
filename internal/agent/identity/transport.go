package identity

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxResponseBytes = 1 << 20
	// maxCauseBytes leaves room for the advice within the length limit of a model.Error.
	maxCauseBytes = 200
)

var (
	// allowedHeaders are the only headers that are sent. The SDKs add others with telemetry about themselves and the host.
	allowedHeaders = []string{"Accept", "Authorization", "Content-Type"}
	// transientCodes are temporary errors that AWS reports with the status 400.
	transientCodes = []string{"IDPCommunicationError", "RequestLimitExceeded", "Throttling", "ThrottlingException"}
	// jwt matches a ServiceAccount token, even a truncated one.
	jwt = regexp.MustCompile(`eyJ[\w.-]+`)
)

// tokenTransport sends the requests of one token exchange, and follows no redirect. It saves the failure, because the SDKs'
// errors lose the status and the type.
type tokenTransport struct {
	next    http.RoundTripper
	secrets []string
	// advice tells the user what to do when a server refuses the token.
	advice  func(server string) string
	failure error
}

func (t *tokenTransport) RoundTrip(original *http.Request) (*http.Response, error) {
	req := original.Clone(original.Context())
	for name := range req.Header {
		if !slices.Contains(allowedHeaders, name) {
			delete(req.Header, name)
		}
	}
	if token, isBearer := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer "); isBearer {
		t.secrets = append(t.secrets, token)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		t.failure = fmt.Errorf("signing in at %s: %w", req.URL.Host, err)
		return nil, t.failure
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxResponseBytes)
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body) // If reading the body fails, the status alone classifies the error.
	t.failure = t.responseError(req.URL.Host, resp.StatusCode, body)
	return nil, t.failure
}

func (t *tokenTransport) responseError(host string, status int, body []byte) *model.Error {
	code, message := parseError(body)
	cause := text.Line(t.redact(cmp.Or(code, fmt.Sprint("HTTP ", status))+": "+message), maxCauseBytes)
	refused := slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, status)
	if refused && !slices.Contains(transientCodes, code) {
		return &model.Error{Kind: model.KeyRefused, Message: fmt.Sprintf("%s refused the sign-in (%s); %s", host, cause, t.advice(host))}
	}
	return &model.Error{Kind: model.Unavailable, Message: fmt.Sprintf("signing in at %s: %s", host, cause)}
}

// exchangeError returns the error to report for an exchange that the SDK ended with err.
func (t *tokenTransport) exchangeError(err error) error {
	if t.failure != nil {
		return t.failure
	}
	// Some SDKs quote a response that they cannot parse, and the response may hold credentials.
	summary, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), "{", "\n"), "\n")
	return errors.New("signing in: " + text.Line(t.redact(summary), maxCauseBytes))
}

func (t *tokenTransport) redact(message string) string {
	for _, secret := range t.secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[token]")
		}
	}
	return jwt.ReplaceAllString(message, "[token]")
}

// parseError reads an error in the form of OAuth 2.0, of Google's APIs or of AWS.
func parseError(body []byte) (code, message string) {
	var aws struct {
		Error struct{ Code, Message string }
	}
	if err := xml.Unmarshal(body, &aws); err == nil && aws.Error.Code != "" {
		return aws.Error.Code, aws.Error.Message
	}
	failure := gjson.GetBytes(body, "error")
	if failure.IsObject() {
		return failure.Get("status").String(), failure.Get("message").String()
	}
	return failure.String(), cmp.Or(gjson.GetBytes(body, "error_description").String(), string(body))
}
