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
	unseen     = strings.Fields("script style template noscript svg iframe select")
	paragraphs = strings.Fields("p title blockquote table dl figure hr section article header footer nav main aside form")
	lines      = strings.Fields("br div tr dt dd caption summary figcaption")
)

const maxIndent = 8

// page turns HTML into text in the manner of Markdown. It reads tokens and builds no tree, so a
// hostile page takes no more memory than its size.
type page struct {
	base *url.URL
	out  strings.Builder

	breaks int    // line breaks owed before the next word
	space  bool   // a space owed before it
	marker string // what begins its line

	hiddenBy    string // the element whose content is being left out
	hiddenDepth int
	pre         bool
	link        string // where the open link leads
	linked      bool   // the open link has text
	lists       []int  // the next number of each open list; 0 for bullets
	cells       int    // in this row
}

func readable(ctx context.Context, source string, base *url.URL) string {
	p := &page{base: base}
	tokens := html.NewTokenizer(strings.NewReader(source))
	for ctx.Err() == nil && p.out.Len() <= maxText && tokens.Next() != html.ErrorToken {
		switch token := tokens.Token(); {
		case p.hiddenBy != "":
			p.skip(token)
		case token.Type == html.TextToken:
			p.text(token.Data)
		case token.Type == html.StartTagToken, token.Type == html.SelfClosingTagToken:
			p.open(token)
		case token.Type == html.EndTagToken:
			p.close(token.Data)
		}
	}
	p.endLink()
	return p.out.String()
}

func (p *page) skip(token html.Token) {
	switch {
	case token.Data != p.hiddenBy:
	case token.Type == html.StartTagToken:
		p.hiddenDepth++
	case token.Type == html.EndTagToken:
		if p.hiddenDepth--; p.hiddenDepth == 0 {
			p.hiddenBy = ""
		}
	}
}

func (p *page) open(token html.Token) {
	name := token.Data
	p.separate(name)
	switch name {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.marker = strings.Repeat("#", int(name[1]-'0')) + " "
	case "ul":
		p.lists = append(p.lists, 0)
	case "ol":
		p.lists = append(p.lists, 1)
	case "li":
		p.item()
	case "tr":
		p.cells = 0
	case "td", "th":
		if p.cells++; p.cells > 1 {
			p.text(" | ")
		}
	case "pre":
		p.write("```\n")
		p.pre = true
	case "a":
		p.endLink()
		if to := p.resolve(token); to != nil {
			p.link = to.String()
		}
	case "base":
		if to := p.resolve(token); to != nil {
			p.base = to
		}
	case "img":
		p.text(attribute(token, "alt"))
	default:
		if token.Type == html.StartTagToken && slices.Contains(unseen, name) {
			p.hiddenBy, p.hiddenDepth = name, 1
		}
	}
}

func (p *page) close(name string) {
	switch name {
	case "a":
		p.endLink()
	case "ul", "ol":
		p.lists = p.lists[:max(len(p.lists)-1, 0)]
	case "li", "h1", "h2", "h3", "h4", "h5", "h6":
		p.marker = ""
	case "pre":
		if !strings.HasSuffix(p.out.String(), "\n") {
			p.breaks = 1
		}
		p.write("```")
		p.pre = false
	}
	p.separate(name)
}

// separate notes the line breaks that an element has around it.
func (p *page) separate(name string) {
	switch name {
	case "h1", "h2", "h3", "h4", "h5", "h6", "pre":
		p.breaks = 2
	case "ul", "ol":
		if p.breaks = max(p.breaks, 1); len(p.lists) == 0 {
			p.breaks = 2
		}
	default:
		if slices.Contains(paragraphs, name) {
			p.breaks = 2
		} else if name == "li" || slices.Contains(lines, name) {
			p.breaks = max(p.breaks, 1)
		}
	}
}

func (p *page) item() {
	depth := max(len(p.lists)-1, 0)
	bullet := "- "
	if len(p.lists) > 0 && p.lists[depth] > 0 {
		bullet = fmt.Sprintf("%d. ", p.lists[depth])
		p.lists[depth]++
	}
	p.marker = strings.Repeat("  ", min(depth, maxIndent)) + bullet
}

func (p *page) text(text string) {
	if p.pre {
		p.write(text)
		return
	}
	for _, r := range text {
		if unicode.IsSpace(r) {
			p.space = true
			continue
		}
		if p.link != "" && !p.linked {
			p.write("[")
			p.linked = true
		}
		p.write(string(r))
	}
}

// write pays what is owed before text.
func (p *page) write(text string) {
	switch {
	case p.out.Len() == 0:
	case p.breaks > 0:
		p.out.WriteString(strings.Repeat("\n", p.breaks))
	case p.space:
		p.out.WriteByte(' ')
	}
	p.out.WriteString(p.marker)
	p.out.WriteString(text)
	p.breaks, p.space, p.marker = 0, false, ""
}

func (p *page) endLink() {
	if p.linked {
		p.out.WriteString("](" + p.link + ")")
	}
	p.link, p.linked = "", false
}

// resolve returns where an element leads, if that is another page that could be fetched.
func (p *page) resolve(token html.Token) *url.URL {
	href := strings.TrimSpace(attribute(token, "href"))
	if href == "" || href[0] == '#' {
		return nil
	}
	to, err := p.base.Parse(href)
	if err != nil || check(to) != nil {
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
