package shell

import (
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// An input is a command's standard input. Its text may hold gaps.
type input struct {
	kind inputKind
	text string
}

type inputKind uint8

const (
	noInput inputKind = iota
	pipedInput
	fileInput
)

func piped(text string) input { return input{pipedInput, text} }

// A sink collects standard output.
type sink struct {
	text     string
	branches int
}

// capture runs f as in another process, and returns what it prints.
func (a *analyzer) capture(f func() outcome) string {
	out := &sink{branches: a.branches}
	a.process(func() outcome {
		a.out = out
		return f()
	})
	return out.text
}

func (a *analyzer) print(text string) {
	if a.out == nil || text == "" {
		return
	}
	if a.branches != a.out.branches && !isFound(text) {
		text = effect.GapWords // it may be printed any number of times
	}
	if (text != effect.GapWords || !strings.HasSuffix(a.out.text, text)) && a.spend(0, len(a.out.text)+len(text)) {
		a.out.text += text
	}
}

// redirected is what a statement's redirections leave to do after its command.
type redirected struct {
	mayFail bool
	// path is the file that receives out.
	path    string
	out     *sink
	appends bool
}

func (a *analyzer) redirections(list []*syntax.Redirect) (file redirected) {
	for _, r := range list {
		fd := ""
		if r.N != nil {
			fd = r.N.Value
		}
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			a.feed(fd, piped(a.hereDocument(r)))
		case syntax.WordHdoc:
			a.feed(fd, piped(a.expandString(r.Word)+"\n"))
		default:
			for _, target := range a.expandFields([]*syntax.Word{r.Word}) {
				a.redirect(r, fd, target, &file)
			}
		}
	}
	return file
}

func (a *analyzer) feed(fd string, in input) {
	if fd == "" || fd == "0" {
		a.stdin = in
	} else {
		a.oddDescriptors = true
	}
}

func (a *analyzer) hereDocument(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var text string
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		text = r.Hdoc.Lit()
	} else {
		text = a.expandDocument(r.Hdoc)
		if strings.Contains("\n"+strings.ReplaceAll(text, "\t", ""), "\n"+delimiter+"\n") {
			a.unreadable("a joined line may end its here-document", "")
		}
	}
	if r.Op == syntax.DashHdoc {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = strings.TrimLeft(line, "\t")
		}
		text = strings.Join(lines, "\n")
	}
	return text
}

func (a *analyzer) redirect(r *syntax.Redirect, fd, target string, file *redirected) {
	stdout := fd == "" || fd == "1"
	if (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && strings.Trim(target, "0123456789-") == "" {
		a.oddDescriptors = a.oddDescriptors || target != "1" && target != "2" && target != "-"
		if r.Op == syntax.DplIn {
			a.feed(fd, piped(effect.GapWords))
		} else if stdout || target == "1" {
			if a.print(effect.GapWords); stdout { // the streams are mixed or lost
				a.out = nil
			}
		}
		return
	}
	file.mayFail = true
	e := effect.Effect{Kind: effect.Write, Redirect: true, Text: a.source(r.Pos(), r.Word.End())}
	if host, ok := networkDevice(target); ok {
		e.Kind, e.Target = effect.Fetch, "//"+host
		a.emit(e)
		a.unknown("it opens a network connection", e.Text)
		return
	}
	if r.Op == syntax.RdrIn || r.Op == syntax.DplIn || r.Op == syntax.RdrInOut {
		in := input{fileInput, effect.GapWords}
		if text, ok := a.contents(a.st.dir, target); ok {
			in = piped(text)
		}
		a.feed(fd, in)
		read := e
		read.Kind = effect.Read
		a.touch(read, a.st.dir, target)
		if r.Op != syntax.RdrInOut {
			return
		}
	}
	a.touch(e, a.st.dir, target)
	if stdout {
		if target != "/dev/null" {
			a.print(effect.GapWords) // it may be /dev/stdout by another name
		}
		a.out = &sink{branches: a.branches}
		file.path, file.out, file.appends = locate(a.st.dir, target), a.out, r.Op == syntax.AppOut || r.Op == syntax.AppAll
	}
}

func networkDevice(target string) (host string, ok bool) {
	if !strings.HasPrefix(target, "/dev/tcp/") && !strings.HasPrefix(target, "/dev/udp/") {
		return "", false
	}
	host, _, _ = strings.Cut(target[len("/dev/tcp/"):], "/")
	return host, true
}

func (a *analyzer) saveOutput(file redirected) {
	if file.out != nil {
		a.remember(file.path, file.out.text, file.appends)
	}
}

// remember notes what the line writes to a file, in case it is run later.
func (a *analyzer) remember(file, text string, appends bool) {
	if file == "/dev/null" {
		return
	}
	if a.written == nil {
		a.written = map[string]string{}
	}
	if file = path.Clean(file); appends {
		text = a.written[file] + text
	}
	if a.spend(0, len(text)) {
		a.written[file] = text
	}
}

const pipePrefix = "/dev/fd/6"

// processSubstitution follows <(…) or >(…), and returns the name that the command sees.
func (a *analyzer) processSubstitution(p *syntax.ProcSubst) string {
	stdin := a.stdin
	a.stdin = piped(effect.GapWords)
	text := a.subshellOutput(p.Stmts)
	a.stdin = stdin
	name := pipePrefix + strconv.Itoa(len(a.written))
	a.remember(name, text, false)
	return name
}

// contents returns the text behind a name for a pipe.
func (a *analyzer) contents(dir, name string) (string, bool) {
	switch name = path.Clean(locate(dir, name)); {
	case name == "/dev/stdin" || name == "/dev/fd/0" || name == "/proc/self/fd/0":
		return a.stdin.text, a.stdin.kind == pipedInput
	case strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/"):
		if text, ok := a.written[name]; ok {
			return text, true
		}
		return effect.GapWords, true
	}
	return "", false
}
