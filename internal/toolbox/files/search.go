package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"regexp/syntax"
	"runtime"
	"sync"

	"golang.org/x/text/unicode/norm"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/prefilter"
)

// These bound a search's memory and open files.
const (
	maxScanners  = 8
	batchEntries = 32
	batchesAhead = 64
	linesAhead   = 32
)

// mayMatchNonASCII matches a pattern that may ask for a character outside ASCII, which a file that is not UTF-8 cannot match.
var mayMatchNonASCII = regexp.MustCompile(`[^[:ascii:]]|\\[xpP0-3]`)

// Search emits the lines that match a regular expression, in the text files in scope.
//
// One goroutine walks the tree, several scan the files, and the calling goroutine emits the lines in the order of the walk.
func (w *Workspace) Search(ctx context.Context, scope Scope, pattern string, emit Emit) error {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	checksUTF8 := mayMatchNonASCII.MatchString(pattern)
	if err == nil && !isASCII(pattern) {
		pattern = inAnyUnicodeForm(parsed).String()
		parsed, err = syntax.Parse(pattern, syntax.Perl)
	}
	expression, compileErr := regexp.Compile(pattern)
	if err := cmp.Or(compileErr, err); err != nil {
		return fmt.Errorf("pattern is not in RE2 syntax: %w", err)
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	q := queue{toScan: make(chan *batch, batchesAhead), toEmit: make(chan *batch, batchesAhead)}
	var walkErr error
	running.Go(func() {
		defer q.close()
		walkErr = w.walkSelection(ctx, selection{Scope: scope, contents: true, visit: q.addFile, emit: q.addNotice})
	})
	// GOMAXPROCS follows the container's CPU limit.
	for range min(runtime.GOMAXPROCS(0), maxScanners) {
		s := &scanner{scope: scope, expression: expression, filter: prefilter.New(parsed), checksUTF8: checksUTF8}
		running.Go(func() {
			for b := range q.toScan {
				b.scan(ctx, s)
			}
		})
	}
	// Drain the channels even after an error, so that no sender blocks.
	for b := range q.toEmit {
		for line := range b.lines {
			if err := emit(line); err != nil {
				stop(err)
			}
		}
	}
	if walkErr == nil && ctx.Err() != nil {
		return pathError(scope.root(), context.Cause(ctx))
	}
	return walkErr
}

// inAnyUnicodeForm lets the literal texts of an expression match composed and decomposed letters alike.
func inAnyUnicodeForm(expression *syntax.Regexp) *syntax.Regexp {
	for i, part := range expression.Sub {
		expression.Sub[i] = inAnyUnicodeForm(part)
	}
	if expression.Op != syntax.OpLiteral {
		return expression
	}
	either := &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{expression}}
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if text := string(expression.Rune); !form.IsNormalString(text) {
			either.Sub = append(either.Sub, &syntax.Regexp{Op: syntax.OpLiteral, Flags: expression.Flags, Rune: []rune(form.String(text))})
		}
	}
	return either
}

// batch is a group of files in one directory, or of notices. Passing single files between goroutines
// would take longer than scanning them.
type batch struct {
	notices []Line
	files   []node
	// dir is the batch's own descriptor of the files' directory, because the walk may have closed its own.
	dir   nofollow.Dir
	lines chan Line
}

func (b *batch) scan(ctx context.Context, s *scanner) {
	defer close(b.lines)
	for _, notice := range b.notices {
		b.lines <- notice
	}
	if len(b.files) == 0 {
		return
	}
	defer func() { _ = b.dir.Close() }()
	for _, n := range b.files {
		err := s.scan(ctx, b.dir, n, b.lines)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil, errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, errBinary) && n.path != s.scope.Start:
			b.lines <- s.scope.line(n, toolboxrpc.OmittedBinary)
		default:
			b.lines <- skipped(n.path, err)
		}
	}
}

// queue gathers what a walk finds into batches.
type queue struct {
	toScan, toEmit chan *batch
	open           batch
}

func (q *queue) addFile(n node) error {
	if files := q.open.files; len(files) == batchEntries || len(files) > 0 && path.Dir(files[0].path) != path.Dir(n.path) {
		q.flush()
	}
	if len(q.open.files) == 0 {
		dir, err := n.parent.Sub(".")
		if err != nil {
			return q.addNotice(skipped(n.path, err))
		}
		q.open.dir = dir
	}
	q.open.files = append(q.open.files, n)
	return nil
}

func (q *queue) addNotice(notice Line) error {
	// A batch emits its notices before its files. The order of omissions does not matter, but any other notice needs a new batch.
	if len(q.open.notices) == batchEntries || len(q.open.files) > 0 && notice.Omission == "" {
		q.flush()
	}
	q.open.notices = append(q.open.notices, notice)
	return nil
}

func (q *queue) flush() {
	full := q.open
	full.lines, q.open = make(chan Line, linesAhead), batch{}
	q.toEmit <- &full
	q.toScan <- &full
}

func (q *queue) close() {
	q.flush()
	close(q.toScan)
	close(q.toEmit)
}
