package fetch_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/dispatch/fetch"
)

func TestFetch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Fetch")
}

const (
	address = "https://example.com/docs/page"
	heading = "Status: 200 OK\nURL: " + address + "\n\n"
)

// web is a fake transport.
type web func(*http.Request) (*http.Response, error)

func (w web) RoundTrip(request *http.Request) (*http.Response, error) { return w(request) }

func serving(status int, header http.Header, body io.Reader) web {
	return func(request *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(body), Request: request}, nil
	}
}

func redirecting(to string) web {
	return serving(http.StatusFound, http.Header{"Location": {to}}, http.NoBody)
}

func get(w web) (string, error) { return fetch.URL(context.Background(), w, address) }

func page(contentType, body string) (string, error) {
	return get(serving(http.StatusOK, http.Header{"Content-Type": {contentType}}, strings.NewReader(body)))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("é", len(p)/2)+"x"), nil }

var _ = DescribeTable("Content becomes text", func(contentType, body, want string) {
	Expect(page(contentType, body)).To(Equal(heading + want))
},
	Entry("JSON", "application/json", `{"a": "<b>"}`, `{"a": "<b>"}`),
	Entry("text by another name", "application/octet-stream", "a\n  b", "a\n  b"),
	Entry("a declared charset", "text/plain; charset=iso-8859-1", "caf\xe9", "café"),
	Entry("a charset in the page", "text/html", "<meta charset=koi8-r>\xc4\xc1", "да"),
	Entry("UTF-16", "text/plain", "\xff\xfeh\x00i\x00", "hi"),
	Entry("UTF-8 that shows late", "text/plain", strings.Repeat("a", 2000)+"é", strings.Repeat("a", 2000)+"é"),
	Entry("broken UTF-8", "text/plain; charset=utf-8", "a\xffb", "a\uFFFDb"),
	Entry("an image", "image/png", "\x89PNG\r\n\x1a\n\x00", "[Binary content is not shown: image/png, 9 bytes.]"),
	Entry("binary called text", "text/plain", "\x00\x01", "[Binary content is not shown: text/plain, 2 bytes.]"),
	Entry("HTML without a type", "", "<html><p>a &amp;\n <b>b</b>c<p>d<br>e", "a & bc\n\nd\ne"),
	Entry("headings", "text/html", "<title>T</title><h2>Use</h2>it", "T\n\n## Use\n\nit"),
	Entry("lists", "text/html", "<ol><li>a<ul><li>b</ul><li>c</ol>d", "1. a\n  - b\n2. c\n\nd"),
	Entry("links", "text/html", `see <a href="../x"> the <img alt=X></a>, <a href="javascript:f()">f</a><a href=/y></a>`, "see [the X](https://example.com/x), f"),
	Entry("code", "text/html", "a<pre>if x:\n  <b>y</b></pre>b", "a\n\n```\nif x:\n  y\n```\n\nb"),
	Entry("tables", "text/html", "<table><tr><th>a<th>b<tr><td>1<td>2</table>", "a | b\n1 | 2"),
	Entry("what is not shown", "text/html", "<script>'<p>x'</script><style>p{}</style><svg><svg></svg>x</svg><!-- x -->a", "a"),
	Entry("deep nesting", "text/html", strings.Repeat("<ul>", 100_000)+"<li>a", strings.Repeat("  ", 8)+"- a"),
)

var _ = DescribeTable("A hostile page takes memory in proportion to its size", func(body string) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	text, err := page("text/html", body+"end")
	runtime.ReadMemStats(&after)
	Expect(text, err).To(HaveSuffix("end"))
	Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 100*len(body)))
},
	Entry("formatting that a parser reopens in each paragraph", "<p>"+unclosedTags(400)+strings.Repeat("<p>x", 20_000)),
	Entry("a table with one wide row and many short rows", "<table><tr>"+strings.Repeat("<td>a", 5000)+strings.Repeat("<tr><td>a", 5000)),
	Entry("many lines in nested quotes", strings.Repeat("<blockquote>", 400)+strings.Repeat("a<br>", 20_000)),
)

// unclosedTags returns n formatting tags that all differ.
func unclosedTags(n int) string {
	var tags []byte
	for i := range n {
		tags = fmt.Appendf(tags, "<b id=%d>", i)
	}
	return string(tags)
}

var _ = Describe("Fetching", func() {
	It("cuts an endless body, and says so", func() {
		text, err := get(serving(http.StatusOK, http.Header{}, endless{}))
		Expect(err).NotTo(HaveOccurred())
		Expect(len(text)).To(BeNumerically("<", 2<<20+1<<10))
		Expect(utf8.ValidString(text)).To(BeTrue())
		Expect(text).To(HaveSuffix("[Cut: the rest is not shown.]"))
	})

	It("bounds what gzip unpacks to", func() {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		Expect(io.WriteString(writer, "<p>first"+strings.Repeat(" ", 3<<20)+"last")).Error().NotTo(HaveOccurred())
		Expect(writer.Close()).To(Succeed())
		Expect(get(serving(http.StatusOK, http.Header{"Content-Encoding": {"gzip"}}, &packed))).To(Equal(heading + "first\n\n[Cut: the rest is not shown.]"))
	})

	It("shows the final URL and its status, and passes on nothing of the first", func() {
		Expect(get(func(request *http.Request) (*http.Response, error) {
			if request.Host == "example.com" {
				return redirecting("https://example.org/")(request)
			}
			Expect(request.Header).NotTo(HaveKey("Referer"))
			return serving(http.StatusNotFound, http.Header{}, strings.NewReader("gone"))(request)
		})).To(Equal("Status: 404 Not Found\nURL: https://example.org/\n\ngone"))
	})

	It("gives up on a loop of redirects", func() {
		Expect(get(redirecting("/again"))).Error().To(MatchError(ContainSubstring("more than 5 times")))
	})

	It("has a deadline, and reports the transport's refusal", func() {
		Expect(get(func(request *http.Request) (*http.Response, error) {
			_, bounded := request.Context().Deadline()
			Expect(bounded).To(BeTrue())
			return nil, errors.New("not allowed")
		})).Error().To(MatchError("fetching the URL: not allowed"))
	})

	DescribeTable("refuses a URL, also in a redirect", func(url, why string) {
		Expect(fetch.URL(context.Background(), redirecting("/"), url)).Error().To(MatchError(ContainSubstring(why)))
		Expect(get(redirecting(url))).Error().To(MatchError(ContainSubstring(why)))
	},
		Entry("a file", "file:///notes.txt", "http:// or https://"),
		Entry("a password", "https://u:p@example.com", "user name or password"),
		Entry("too long", address+strings.Repeat("a", 9000), "at most 8192"),
	)
})
