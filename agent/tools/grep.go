package tools

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/model"
)

var grepTool = Tool{
	Name: "Grep", ReadOnly: true,
	Description: "Searches the text of files for a regular expression (RE2 syntax). It leaves out what git ignores, and binary files.",
	Schema: Schema("pattern string", "path? string A file or folder, if not the working directory", "glob? string Only files that match, such as *.{ts,tsx}",
		"type? string Only files of a kind, such as go, js or py",
		`output_mode? {"type":"string","enum":["files_with_matches","content","count"]} files_with_matches by default`,
		"-i? boolean Ignore case", "-n? boolean Show line numbers; true by default", "-o? boolean Show only the matching text",
		"-A? integer Lines after", "-B? integer Lines before", "-C? integer Lines before and after", "multiline? boolean Let a match span lines",
		"head_limit? integer Lines of output; 250 by default, and 0 for all", "offset? integer Lines of output to skip"),
	Run: grep,
}

// A search is one call of Grep.
type search struct {
	*matcher
	mode, dir     string
	before, after int
	numbers, only bool
	// wanted is the number of lines after which nothing more is shown.
	wanted int
}

func grep(ctx context.Context, use Use) (model.Content, error) {
	in := use.Input
	m, err := newMatcher(in.String("pattern"), in["-i"] == true, in["multiline"] == true)
	if err != nil {
		return nil, err
	}
	around := number(in, "-C", number(in, "context", 0))
	skip, limit := number(in, "offset", 0), cmp.Or(number(in, "head_limit", 250), maxResult)
	s := &search{matcher: m, mode: cmp.Or(in.String("output_mode"), "files_with_matches"), dir: paths.Real(use.Gate.Workspace().Dir),
		before: number(in, "-B", around), after: number(in, "-A", around), numbers: in["-n"] != false, only: in["-o"] == true, wanted: skip + limit + 1}
	if !slices.Contains([]string{"files_with_matches", "content", "count"}, s.mode) {
		return nil, fmt.Errorf("unknown output_mode %q", s.mode)
	}
	var lines []string
	if paths.IsDir(use.Path) {
		lines, err = s.folder(ctx, use)
	} else {
		var data []byte
		data, err = readAll(use.Path)
		lines = s.file(use.Path, data)
	}
	if lines = lines[min(skip, len(lines)):]; len(lines) > limit {
		lines = append(lines[:limit], fmt.Sprintf("(There is more: search again with offset %d.)", skip+limit))
	}
	return text(Clip(cmp.Or(strings.Join(lines, "\n"), "No matches.")), err)
}

// folder searches one folder's files at a time in each of several goroutines, and keeps the order of the walk.
func (s *search) folder(ctx context.Context, use Use) ([]string, error) {
	w := newWalker("Grep", use)
	var err error
	if w.wants, err = grepFilter(use.Input, use.Path); err != nil {
		return nil, err
	}
	root, err := openDir(use.Path, false)
	if err != nil {
		return nil, about(use.Path, err)
	}
	var (
		batches []*[]string
		found   atomic.Int64
		wg      sync.WaitGroup
	)
	buffers := make(chan *bytes.Buffer, runtime.GOMAXPROCS(0))
	for range cap(buffers) {
		buffers <- new(bytes.Buffer)
	}
	w.visit = func(dir bulkReader, at string, files []fs.DirEntry) bool {
		buffer, lines := <-buffers, new([]string)
		batches = append(batches, lines)
		wg.Go(func() {
			defer func() { buffers <- buffer }()
			defer dir.Close()
			for _, file := range files {
				if len(*lines) < s.wanted && ctx.Err() == nil && readInto(buffer, dir, file) {
					*lines = append(*lines, s.file(paths.Join(at, file.Name()), buffer.Bytes())...)
				}
			}
			found.Add(int64(len(*lines)))
		})
		return found.Load() < int64(s.wanted)
	}
	w.walk(ctx, root, use.Path)
	wg.Wait()
	var lines []string
	for _, batch := range batches {
		lines = append(lines, *batch...)
	}
	return lines, context.Cause(ctx)
}

// readInto reports whether an entry is a text file that could be read.
func readInto(buffer *bytes.Buffer, dir bulkReader, file fs.DirEntry) bool {
	if !file.Type().IsRegular() {
		return false
	}
	f, size := dir.open(file.Name())
	if f == nil {
		return false
	}
	defer f.Close()
	buffer.Reset()
	_, err := buffer.ReadFrom(io.LimitReader(f, min(size, 64<<10)))
	if err == nil && !isBinary(buffer.Bytes()) && size > 64<<10 {
		_, err = buffer.ReadFrom(io.LimitReader(f, maxFile))
	}
	return err == nil
}

func grepFilter(in callgate.Input, root string) (func(p string, isDir bool) bool, error) {
	types := paths.TypePatterns(in.String("type"))
	if kind := in.String("type"); kind != "" && types == nil {
		return nil, fmt.Errorf("the type %q is not known: use glob instead", kind)
	}
	var globs []paths.IgnoreRule
	for field := range strings.FieldsSeq(in.String("glob")) {
		alternatives, _ := paths.ExpandBraces(field) // too many match nothing
		for glob := range strings.SplitSeq(strings.Join(alternatives, ","), ",") {
			if rule, ok := paths.ParseIgnore(root, glob); ok {
				globs = append(globs, rule)
			}
		}
	}
	needsGlob := slices.ContainsFunc(globs, func(r paths.IgnoreRule) bool { return !r.Negated })
	ignores := &paths.Ignores{Git: true, Names: []string{".ignore"}}
	return func(p string, isDir bool) bool {
		glob := paths.LastMatch(globs, p, isDir)
		if glob != nil && glob.Negated || !isDir && (needsGlob && glob == nil || types != nil && !paths.MatchAny(types, path.Base(p))) {
			return false
		}
		ignored := ignores.Match(p, isDir)
		return ignored == nil || ignored.Negated
	}, nil
}

// file returns the lines of output for one file.
func (s *search) file(p string, data []byte) (out []string) {
	if isBinary(data) {
		return nil
	}
	name, count := shown(s.dir, p), 0
	w := window{data: data, line: 1}
	show := func(separator string, text []byte) {
		prefix := name + separator
		if s.numbers {
			prefix += strconv.Itoa(w.line) + separator
		}
		out = append(out, prefix+clipLine(bytes.TrimRight(text, "\r\n")))
	}
	trailing := 0
	showAfter := func(until int) {
		for ; trailing > 0 && w.at < until; trailing-- {
			show("-", w.peek())
			w.next()
		}
	}
	for start, end := range s.lines(data) {
		if count++; s.mode == "files_with_matches" {
			return []string{name}
		} else if s.mode == "count" {
			continue
		} else if len(out) >= s.wanted {
			break
		}
		showAfter(start)
		for w.skipTo(start, s.before); w.at < start; w.next() {
			show("-", w.peek())
		}
		for ; w.at < end; w.next() {
			if !s.only {
				show(":", w.peek())
				continue
			}
			for _, match := range s.re.FindAll(bytes.TrimRight(w.peek(), "\n"), s.wanted) {
				show(":", match)
			}
		}
		trailing = s.after
	}
	if showAfter(len(data)); s.mode == "count" && count > 0 {
		return []string{name + ":" + strconv.Itoa(count)}
	}
	return out
}

// A window moves through the lines of a text, and counts them.
type window struct {
	data     []byte
	at, line int
}

func (w *window) peek() []byte { return w.data[w.at:lineEnd(w.data, w.at)] }

func (w *window) next() { w.at, w.line = lineEnd(w.data, w.at), w.line+1 }

// skipTo moves forward to some lines before the one that begins at start.
func (w *window) skipTo(start, before int) {
	for ; before > 0 && start > w.at; before-- {
		start = bytes.LastIndexByte(w.data[:start-1], '\n') + 1
	}
	w.at, w.line = start, w.line+bytes.Count(w.data[w.at:start], []byte("\n"))
}
