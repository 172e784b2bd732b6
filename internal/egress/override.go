package egress

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// maxInspectedBody bounds the memory of one request whose body is searched for a method override.
const maxInspectedBody = 1 << 20

var (
	// overrideHeader matches the headers from which some servers take a request's method, path or host. CGI reads any
	// punctuation in a name as a dash.
	overrideHeader = regexp.MustCompile(`(?i)^(.*method.?override|x.(http.|original.|forwarded.)?method|x.(original|rewrite|forwarded|override).(url|uri|path|prefix)|` +
		`x.envoy.original.path|x.(forwarded.|original.)?host|x.http.host.override|forwarded)$`)
	// overrideParameter matches _method and its kin. PHP reads a dot, a space or a bracket in a name as an underscore.
	overrideParameter = regexp.MustCompile(`(?i)^[ \[\]]*([_. \[]method|[$_]http.?method|x.http.method|_?(x.)?(http.?)?method.?override)($|[\[\]\x00 ])`)
	// searchedType matches the content types of the bodies from which servers take parameters.
	searchedType = regexp.MustCompile(`(?i)^\s*($|[;,])|urlencoded|multipart|json`)
	charset      = regexp.MustCompile(`(?i)charset\s*=\s*"?([^\s";,]*)`)
	plainCharset = regexp.MustCompile(`(?i)^(utf-?8|us-ascii|iso-8859-1)$`)
	// partHeader matches a multipart header that names a field, up to the part's content.
	partHeader = regexp.MustCompile(`(?is)content-(disposition|id)\s*:.*?(\r\n\r\n|$)`)
	partWord   = regexp.MustCompile(`[^;:=\t\r\n"']+`)
	escapeCode = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

// checkOverrides refuses a request whose headers or query ask the server to take it for another request.
func checkOverrides(request *http.Request) error {
	for name := range request.Header {
		if overrideHeader.MatchString(name) {
			return refuse("the header %.64s could change the method or the address that the policy judges: send the request without it", name)
		}
	}
	if formOverrides(request.URL.RawQuery) {
		return errOverrideParameter
	}
	return nil
}

const errOverrideParameter = refusalError("a parameter such as _method could change the method that the policy judges: send the request without it")

// mayOverrideInBody reports whether a server could take a request's method from its body. Servers do that only for POST.
func mayOverrideInBody(request *http.Request) bool {
	if !strings.EqualFold(request.Method, http.MethodPost) || request.Body == nil || request.Body == http.NoBody {
		return false
	}
	types := withoutHopByHop(request.Header).Values("Content-Type")
	return len(types) != 1 || searchedType.MatchString(types[0])
}

// checkBody reads a request's body, refuses it if it overrides the method, and otherwise puts it back.
func checkBody(request *http.Request) error {
	const searched = "the policy names methods for this host, so a POST of a form, of JSON or of no Content-Type is searched for _method, and "
	contentType := strings.Join(request.Header.Values("Content-Type"), ",")
	for _, match := range charset.FindAllStringSubmatch(contentType, -1) {
		if !plainCharset.MatchString(match[1]) {
			return refusalError(searched + "must be in UTF-8")
		}
	}
	if len(request.Header.Values("Content-Encoding")) > 0 {
		return refusalError(searched + "cannot be compressed")
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, maxInspectedBody+1))
	if err != nil {
		return refuse("the request's body cannot be read: %v", err)
	}
	if len(body) > maxInspectedBody {
		return refuse("%scan have at most %d MiB", searched, maxInspectedBody>>20)
	}
	// Servers differ in which content type they believe, so the body is read as each.
	if formOverrides(string(body)) || jsonOverrides(body) || multipartOverrides(string(body)) {
		return errOverrideParameter
	}
	_ = request.Body.Close()
	request.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

func formOverrides(form string) bool {
	for pair := range strings.FieldsFuncSeq(form, func(r rune) bool { return r == '&' || r == ';' }) {
		if name, _, _ := strings.Cut(pair, "="); isOverride(name) {
			return true
		}
	}
	return false
}

func jsonOverrides(body []byte) bool {
	var fields map[string]json.RawMessage
	_ = json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff")))).Decode(&fields) // Anything but an object has no fields.
	for name := range fields {
		if isOverride(name) {
			return true
		}
	}
	return false
}

// multipartOverrides does not parse the body, as servers accept parts that mime/multipart would skip.
func multipartOverrides(body string) bool {
	for _, header := range partHeader.FindAllString(body, -1) {
		for _, word := range partWord.FindAllString(strings.ReplaceAll(header, `\`, ""), -1) {
			// A name in numbered pieces could spell anything.
			if word = strings.TrimSpace(word); isOverride(word) || strings.HasPrefix(strings.ToLower(word), "name*0") {
				return true
			}
		}
	}
	return false
}

// isOverride decodes a parameter's name as servers do, which keep a malformed escape as it is.
func isOverride(name string) bool {
	return overrideParameter.MatchString(escapeCode.ReplaceAllStringFunc(strings.ReplaceAll(name, "+", " "), func(code string) string {
		decoded, _ := url.PathUnescape(code)
		return decoded
	}))
}
