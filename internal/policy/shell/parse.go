package shell

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// parser is pooled, because creating a parser costs as much as parsing a short command.
type parser struct {
	*syntax.Parser
	input shallowReader
}

var parsers = sync.Pool{New: func() any {
	return &parser{Parser: syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))}
}}

// maxFrames is more stack than the parser needs for MaxDepth levels of any construct.
const maxFrames = 60 * MaxDepth

var errTooDeep = errors.New(tooDeep)

// shallowReader fails once its caller's stack is too deep. The parser has no recursion limit, but it calls Read for
// every kilobyte of input. Counting brackets beforehand would not work, because only a parser can tell them from
// data.
type shallowReader struct {
	strings.Reader
}

func (r *shallowReader) Read(p []byte) (int, error) {
	if midway := r.Len() > 0 && int64(r.Len()) < r.Size(); midway {
		var frame [1]uintptr
		if runtime.Callers(maxFrames, frame[:]) > 0 {
			return 0, errTooDeep
		}
	}
	return r.Reader.Read(p)
}

func parseFile(source string) (*syntax.File, error) {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	p.input.Reset(source)
	return p.Parse(&p.input, "")
}

// parseDocument analyses text in which only expansions count, as in a here-document.
func parseDocument(source string) (*syntax.Word, error) {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	p.input.Reset(source)
	return p.Document(&p.input)
}

// hiddenReturn replaces a carriage return, which bash treats as part of a word but the parser treats as a space.
const hiddenReturn = "\x1e"

// maxParses limits how often a source is patched and parsed again.
const maxParses = 3

const readDifferently = "bash may read it differently from how it looks; write it more plainly"

// parse returns the statements of the current text, up to the first syntax error. Where the parser is known to
// differ from bash, the source is patched first. A patch never changes the offset of a byte.
func (w *walker) parse() []*syntax.Stmt {
	source := w.source
	if strings.Contains(source, "\x00") || w.hasReturns && strings.Contains(source, hiddenReturn) {
		w.unknown("it holds a control character; remove it")
	}
	if w.hasReturns {
		source = strings.ReplaceAll(source, "\r", hiddenReturn)
	}
	for reading := 1; ; reading++ {
		file, err := parseFile(source)
		switch {
		case errors.Is(err, errTooDeep):
			w.unknown(tooDeep)
			return file.Stmts
		case err != nil:
			w.unknown("it has a syntax error: " + err.Error())
			// Bash only warns of a here-document that lacks its end, and runs the command.
			if delimiter, ok := missingDelimiter(err); ok && reading < maxParses {
				source += "\n" + delimiter
				continue
			}
			return file.Stmts
		}
		patched := endComments(file, source)
		if patched == source {
			return file.Stmts
		}
		if reading == maxParses {
			w.unknown(readDifferently)
			return file.Stmts
		}
		source = patched
	}
}

func missingDelimiter(err error) (string, bool) {
	var parseError syntax.ParseError
	if !errors.As(err, &parseError) {
		return "", false
	}
	quoted, found := strings.CutPrefix(parseError.Text, "unclosed here-document ")
	delimiter, err := strconv.Unquote(quoted)
	return delimiter, found && err == nil
}

// endComments replaces the backslash at the end of a comment with a space. The parser would continue the command on
// the next line, but bash starts a new command there.
func endComments(file *syntax.File, source string) string {
	if !strings.Contains(source, "\\\n") || !strings.Contains(source, "#") {
		return source
	}
	patched := []byte(source)
	blank := func(comments ...syntax.Comment) {
		for _, comment := range comments {
			from := min(int(comment.Hash.Offset()), len(source))
			if !strings.HasSuffix(comment.Text, "\\\n") {
				continue
			}
			if length := strings.Index(source[from:], "\\\n"); length >= 0 {
				patched[from+length] = ' '
			}
		}
	}
	// Walk visits only the first comment that follows a node, so the nodes are asked for theirs.
	for _, node := range nodesOf(file) {
		switch node := node.(type) {
		case *syntax.Comment:
			blank(*node)
		case *syntax.Stmt:
			blank(node.Comments...)
		case *syntax.CaseItem:
			blank(node.Comments...)
		case *syntax.ArrayElem:
			blank(node.Comments...)
		}
	}
	return string(patched)
}

// nodesOf returns the nodes of a file, other than its binary operators, in no set order.
// A long pipeline or sum is a deep tree, on which syntax.Walk alone would take
// hundreds of megabytes of stack.
func nodesOf(file *syntax.File) []syntax.Node {
	var nodes []syntax.Node
	for queue := []syntax.Node{file}; len(queue) > 0; queue = queue[1:] {
		syntax.Walk(queue[0], func(node syntax.Node) bool {
			switch node := node.(type) {
			case nil:
			case *syntax.BinaryCmd:
				queue = append(queue, node.X, node.Y)
			case *syntax.BinaryArithm:
				queue = append(queue, node.X, node.Y)
			default:
				nodes = append(nodes, node)
				return true
			}
			return false
		})
	}
	return nodes
}

// bashOnly reports syntax as unknown if sh runs the text. Another shell may find commands in what bash treats as
// data.
func (w *walker) bashOnly() {
	if w.posix {
		w.unknown("sh may read it differently from bash; use bash -c")
	}
}
