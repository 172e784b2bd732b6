// Package manual reads the project's Markdown pages, for the tests that compare them with the code.
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is what can be checked of one file.
type Page struct {
	// Path is relative to the repository's root.
	Path string
	// Links are the targets of links and images, as written.
	Links []string
	// Anchors are those that GitHub gives the headings.
	Anchors []string
	Blocks  []Block
	// Spans are the pieces of code within sentences and tables.
	Spans []string
}

// Block is a fenced block of code. Its opening fence gives the Language, and optionally a Label.
type Block struct {
	Line                  int
	Language, Label, Text string
}

// Read returns the pages at the top of a repository and in its docs.
func Read(root string) ([]Page, error) {
	files := os.DirFS(root)
	top, _ := fs.Glob(files, "*.md")
	docs, _ := fs.Glob(files, "docs/*.md")
	layers, _ := fs.Glob(files, "docs/*/*.md")
	if len(docs) == 0 {
		return nil, fmt.Errorf("%s has no pages", path.Join(root, "docs"))
	}
	var pages []Page
	for _, name := range slices.Concat(top, docs, layers) {
		source, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		pages = append(pages, Parse(name, source))
	}
	return pages, nil
}

// Parse reads one page.
func Parse(name string, source []byte) Page {
	page := Page{Path: name}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	visit(document, func(node ast.Node) {
		switch n := node.(type) {
		case *ast.Link:
			page.Links = append(page.Links, string(n.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(n.Destination))
		case *ast.Heading:
			page.addAnchor(textOf(n, source))
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, strings.ReplaceAll(textOf(n, source), "\n", " "))
		case *ast.FencedCodeBlock:
			block := Block{Text: string(n.Lines().Value(source))}
			if n.Info != nil {
				block.Line = 1 + bytes.Count(source[:n.Info.Segment.Start], []byte("\n"))
				block.Language, block.Label, _ = strings.Cut(string(n.Info.Value(source)), " ")
			}
			page.Blocks = append(page.Blocks, block)
		}
	})
	return page
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

func (p *Page) addAnchor(heading string) {
	base := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := base
	for i := 1; slices.Contains(p.Anchors, anchor); i++ {
		anchor = fmt.Sprint(base, "-", i)
	}
	p.Anchors = append(p.Anchors, anchor)
}

var (
	quoted     = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	commandEnd = regexp.MustCompile("[|;&#>)`\"]")
)

// Uses returns the arguments of each use of a program, such as "kubectl gatehouse", in the page's code.
// Each quoted string is replaced by the word TEXT.
func (p Page) Uses(program string) [][]string {
	lines := slices.Clone(p.Spans)
	for _, block := range p.Blocks {
		lines = append(lines, strings.Split(strings.ReplaceAll(block.Text, "\\\n", " "), "\n")...)
	}
	var uses [][]string
	for _, line := range lines {
		for _, rest := range strings.Split(line, program+" ")[1:] {
			uses = append(uses, strings.Fields(commandEnd.Split(quoted.ReplaceAllString(rest, "TEXT"), 2)[0]))
		}
	}
	return uses
}

func textOf(node ast.Node, source []byte) string {
	var all []byte
	visit(node, func(n ast.Node) {
		if t, ok := n.(*ast.Text); ok {
			all = append(all, t.Value(source)...)
		}
	})
	return string(all)
}

func visit(node ast.Node, do func(ast.Node)) {
	do(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		visit(child, do)
	}
}
