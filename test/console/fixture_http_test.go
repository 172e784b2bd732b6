package console_test

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/html"
)

// response is the console's answer, after any redirects.
type response struct {
	Status int
	Header http.Header
	// Path is the path and the query that gave the answer.
	Path string
	// HTML is the body as it was sent, also for a download.
	HTML string
	// Text is the text of the body, with one space for each run of white space and around each block.
	Text string

	document *html.Node
}

// Get opens a path.
func (p *person) Get(path string) *response {
	GinkgoHelper()
	return p.Do(newRequest(http.MethodGet, path, nil))
}

// Post sends a form as one of the console's pages would.
func (p *person) Post(path string, form url.Values) *response {
	GinkgoHelper()
	return p.Do(newRequest(http.MethodPost, path, form))
}

// Submit presses the button of a page that has a label. It sends the fields of the button's form, with those in typed
// in place of their values.
func (p *person) Submit(page *response, label string, typed url.Values) *response {
	GinkgoHelper()
	method, path, fields := page.Form(label)
	maps.Copy(fields, typed)
	if method == http.MethodGet {
		path, _, _ = strings.Cut(path, "?")
		return p.Get(path + "?" + fields.Encode())
	}
	return p.Post(path, fields)
}

// Do sends a request with the person's cookie.
func (p *person) Do(request *http.Request) *response {
	GinkgoHelper()
	return send(p.Client(), request)
}

// newRequest returns a request to the spec's console. A form gets the console's Origin.
func newRequest(method, path string, form url.Values) *http.Request {
	GinkgoHelper()
	request, err := http.NewRequestWithContext(ctx, method, site.URL+path, strings.NewReader(form.Encode()))
	Expect(err).NotTo(HaveOccurred())
	if method == http.MethodPost {
		request.Header.Set("Origin", site.URL)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return request
}

func newStreamRequest(path string) *http.Request {
	request := newRequest(http.MethodGet, path, nil)
	request.Header.Set("Accept", "text/event-stream")
	return request
}

func send(c *http.Client, request *http.Request) *response {
	GinkgoHelper()
	answer, err := c.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = answer.Body.Close() }()
	body, err := io.ReadAll(answer.Body)
	Expect(err).NotTo(HaveOccurred())
	document, err := html.Parse(strings.NewReader(string(body)))
	Expect(err).NotTo(HaveOccurred())
	return &response{
		Status: answer.StatusCode, Header: answer.Header, Path: answer.Request.URL.RequestURI(),
		HTML: string(body), Text: textOf(document), document: document,
	}
}

// GomegaString keeps the report of a failure short.
func (r *response) GomegaString() string {
	return http.StatusText(r.Status) + " at " + r.Path + ": " + r.Text
}

// Links returns where the page's links lead.
func (r *response) Links() (targets []string) {
	for node := range r.document.Descendants() {
		if isElement(node, "a") {
			targets = append(targets, attribute(node, "href"))
		}
	}
	return targets
}

// Buttons returns the labels of the page's buttons.
func (r *response) Buttons() (labels []string) {
	for node := range r.document.Descendants() {
		if isElement(node, "button") {
			labels = append(labels, textOf(node))
		}
	}
	return labels
}

// Form returns what a browser sends when the first button with a label is pressed.
func (r *response) Form(label string) (method, path string, fields url.Values) {
	GinkgoHelper()
	nodes := slices.Collect(r.document.Descendants())
	formOf := func(control *html.Node) *html.Node {
		candidates, id := slices.Collect(control.Ancestors()), attribute(control, "form")
		if id != "" {
			candidates = nodes
		}
		return first(candidates, func(n *html.Node) bool { return isElement(n, "form") && (id == "" || attribute(n, "id") == id) })
	}
	button := first(nodes, func(n *html.Node) bool {
		return isElement(n, "button") && (textOf(n) == label || attribute(n, "aria-label") == label) && formOf(n) != nil
	})
	Expect(button).NotTo(BeNil(), "no form has the button %q: %s", label, r.GomegaString())
	form, fields := formOf(button), url.Values{}
	for _, node := range nodes {
		name := attribute(node, "name")
		if name != "" && (node == button || isElement(node, "input", "textarea", "select")) && formOf(node) == form {
			if value, sent := valueOf(node); sent {
				fields.Add(name, value)
			}
		}
	}
	return strings.ToUpper(cmp.Or(attribute(form, "method"), "get")), cmp.Or(attribute(button, "formaction"), attribute(form, "action"), r.Path), fields
}

func valueOf(control *html.Node) (value string, sent bool) {
	switch kind := attribute(control, "type"); {
	case hasAttribute(control, "disabled"):
		return "", false
	case kind == "checkbox", kind == "radio":
		if !hasAttribute(control, "value") {
			return "on", hasAttribute(control, "checked")
		}
		return attribute(control, "value"), hasAttribute(control, "checked")
	case isElement(control, "textarea") && control.FirstChild != nil:
		return strings.ReplaceAll(control.FirstChild.Data, "\n", "\r\n"), true
	case isElement(control, "select"):
		options := slices.DeleteFunc(slices.Collect(control.Descendants()), func(n *html.Node) bool { return !isElement(n, "option") })
		control = cmp.Or(first(options, func(n *html.Node) bool { return hasAttribute(n, "selected") }), options[0])
		if !hasAttribute(control, "value") {
			return textOf(control), true
		}
	}
	return attribute(control, "value"), true
}

func first(nodes []*html.Node, matches func(*html.Node) bool) *html.Node {
	if i := slices.IndexFunc(nodes, matches); i >= 0 {
		return nodes[i]
	}
	return nil
}

func isElement(n *html.Node, names ...string) bool {
	return n.Type == html.ElementNode && slices.Contains(names, n.Data)
}

func hasAttribute(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func textOf(n *html.Node) string {
	var text strings.Builder
	var write func(*html.Node)
	write = func(n *html.Node) {
		switch {
		case n.Type == html.TextNode:
			text.WriteString(n.Data)
		case isElement(n, "head"):
			return
		case !isElement(n, "a", "b", "bdi", "code", "del", "em", "ins", "kbd", "mark", "span", "strong", "time"):
			text.WriteString(" ")
			defer text.WriteString(" ")
		}
		for child := range n.ChildNodes() {
			write(child)
		}
	}
	write(n)
	return strings.Join(strings.Fields(text.String()), " ")
}

// stream is what a live page's script listens to.
type stream struct {
	// Changed receives a value for each event, and is closed when the stream ends.
	Changed chan struct{}
}

// Stream opens the stream of a live page. It takes the first event, which says that the console is watching.
// Use Eventually(s.Changed).Should(Receive()) for a change, and Eventually(s.Changed).Should(BeClosed()) for the end.
func (p *person) Stream(path string) *stream {
	GinkgoHelper()
	answer, err := p.Client().Do(newStreamRequest(path)) //nolint:bodyclose // It is closed after the spec.
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = answer.Body.Close() })
	Expect(answer).To(HaveHTTPHeaderWithValue("Content-Type", "text/event-stream"))
	s := &stream{Changed: make(chan struct{}, 1000)}
	go func() {
		defer close(s.Changed)
		for lines := bufio.NewScanner(answer.Body); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "data:") {
				s.Changed <- struct{}{}
			}
		}
	}()
	Eventually(s.Changed).Should(Receive())
	return s
}
