package fetch

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

var (
	hiddenElements    = strings.Fields("script style template noscript svg iframe select")
	paragraphElements = strings.Fields("p title blockquote table dl figure hr section article header footer nav main aside form")
	lineElements      = strings.Fields("br div tr dt dd caption summary figcaption")
)

const maxIndent = 8

// renderer turns HTML into Markdown-like text. It streams tokens, so its memory is proportional to the page's size. No
// library fits. html-to-markdown and jaytaylor/html2text build a tree, which takes over 600 MiB for a hostile page of 84 KB
// (see the tests). k3a/html2text leaves links relative, and runs table cells and lines of code together.
type renderer struct {
	base *url.URL
	out  strings.Builder

	breaks int    // line breaks to write before the next word
	space  bool   // whether to write a space before the next word
	marker string // the heading or list marker to write before the next word

	hiddenBy    string // the open element whose content is omitted
	hiddenDepth int
	pre         bool
	link        string // the URL of the open link
	linked      bool   // whether the open link has any text yet
	lists       []int  // the next number of each open list; 0 for bullets
	cells       int    // the cells so far in the current table row
}

func htmlToText(ctx context.Context, source string, base *url.URL) string {
	r := &renderer{base: base}
	tokens := html.NewTokenizer(strings.NewReader(source))
	for ctx.Err() == nil && r.out.Len() <= maxText && tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case r.hiddenBy != "":
			r.skip(token)
		case token.Type == html.TextToken:
			r.text(token.Data)
		case token.Type == html.StartTagToken, token.Type == html.SelfClosingTagToken:
			r.startTag(token)
		case token.Type == html.EndTagToken:
			r.endTag(token.Data)
		}
	}
	r.endLink()
	return r.out.String()
}

func (r *renderer) skip(token html.Token) {
	switch {
	case token.Data != r.hiddenBy:
	case token.Type == html.StartTagToken:
		r.hiddenDepth++
	case token.Type == html.EndTagToken:
		r.hiddenDepth--
		if r.hiddenDepth == 0 {
			r.hiddenBy = ""
		}
	}
}

func (r *renderer) startTag(token html.Token) {
	name := token.Data
	r.addBreaks(name)
	switch name {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		r.marker = strings.Repeat("#", int(name[1]-'0')) + " "
	case "ul":
		r.lists = append(r.lists, 0)
	case "ol":
		r.lists = append(r.lists, 1)
	case "li":
		r.startListItem()
	case "tr":
		r.cells = 0
	case "td", "th":
		r.cells++
		if r.cells > 1 {
			r.text(" | ")
		}
	case "pre":
		r.write("```\n")
		r.pre = true
	case "a":
		r.endLink()
		if to := r.resolve(token); to != nil {
			r.link = to.String()
		}
	case "base":
		if to := r.resolve(token); to != nil {
			r.base = to
		}
	case "img":
		r.text(attribute(token, "alt"))
	default:
		if token.Type == html.StartTagToken && slices.Contains(hiddenElements, name) {
			r.hiddenBy, r.hiddenDepth = name, 1
		}
	}
}

func (r *renderer) endTag(name string) {
	switch name {
	case "a":
		r.endLink()
	case "ul", "ol":
		r.lists = r.lists[:max(len(r.lists)-1, 0)]
	case "li", "h1", "h2", "h3", "h4", "h5", "h6":
		r.marker = ""
	case "pre":
		if !strings.HasSuffix(r.out.String(), "\n") {
			r.breaks = 1
		}
		r.write("```")
		r.pre = false
	}
	r.addBreaks(name)
}

// addBreaks requests the line breaks that surround an element.
func (r *renderer) addBreaks(name string) {
	switch name {
	case "h1", "h2", "h3", "h4", "h5", "h6", "pre":
		r.breaks = 2
	case "ul", "ol":
		r.breaks = max(r.breaks, 1)
		if len(r.lists) == 0 {
			r.breaks = 2
		}
	default:
		if slices.Contains(paragraphElements, name) {
			r.breaks = 2
		} else if name == "li" || slices.Contains(lineElements, name) {
			r.breaks = max(r.breaks, 1)
		}
	}
}

func (r *renderer) startListItem() {
	depth := max(len(r.lists)-1, 0)
	bullet := "- "
	if len(r.lists) > 0 && r.lists[depth] > 0 {
		bullet = fmt.Sprintf("%d. ", r.lists[depth])
		r.lists[depth]++
	}
	r.marker = strings.Repeat("  ", min(depth, maxIndent)) + bullet
}

func (r *renderer) text(text string) {
	if r.pre {
		r.write(text)
		return
	}
	for _, char := range text {
		if unicode.IsSpace(char) {
			r.space = true
			continue
		}
		if r.link != "" && !r.linked {
			r.write("[")
			r.linked = true
		}
		r.write(string(char))
	}
}

// write writes the pending line breaks, space and marker, and then the text.
func (r *renderer) write(text string) {
	switch {
	case r.out.Len() == 0:
	case r.breaks > 0:
		r.out.WriteString(strings.Repeat("\n", r.breaks))
	case r.space:
		r.out.WriteByte(' ')
	}
	r.out.WriteString(r.marker)
	r.out.WriteString(text)
	r.breaks, r.space, r.marker = 0, false, ""
}

func (r *renderer) endLink() {
	if r.linked {
		r.out.WriteString("](" + r.link + ")")
	}
	r.link, r.linked = "", false
}

// resolve returns an element's href as an absolute URL, or nil unless that is another page that could be fetched.
func (r *renderer) resolve(token html.Token) *url.URL {
	href := strings.TrimSpace(attribute(token, "href"))
	if href == "" || href[0] == '#' {
		return nil
	}
	to, err := r.base.Parse(href)
	if err != nil || checkURL(to) != nil {
		return nil
	}
	return to
}

func attribute(token html.Token, name string) string {
	for _, a := range token.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
