package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// disk is what the line does to the files that its other parts use.
type disk struct {
	globber paths.Globber
	// added are the names that the line creates, by folder.
	added map[string][]string
	// links are the symbolic links that it makes. copies are where moved and copied files came from.
	links, copies map[string]string
	written       map[string]string
	sweeps        []sweep
	found         [][]foundSet
	// oddDescriptors is set once a descriptor may stand for a file that was only opened to be read.
	oddDescriptors bool
	// inputMoves counts the times that exec may have replaced standard input.
	inputMoves int
	// removes is set once a folder that exists now may be gone.
	removes    bool
	hasReturns bool
}

// A sweep is a pattern for everything in a folder, such as "dir/*".
type sweep struct {
	dir, pattern string
	matches      []string
}

func sweeps(pattern string) bool {
	return slices.Contains([]string{"*", ".*", "**", "?*", ".[!.]*", ".??*"}, path.Base(pattern))
}

// locate makes an operand absolute. One that begins with a gap could be anywhere.
func locate(dir, name string) string {
	if strings.HasPrefix(name, "\x00") && !strings.HasPrefix(name, effect.GapNumber) || effect.Opaque(name) {
		return name
	}
	p := paths.Join(dir, name)
	if strings.Contains(p, "/proc/") {
		// These name the command's process, not the one that decides.
		if rest, ok := paths.Below("/proc", path.Clean(p)); ok {
			_, rest, _ = strings.Cut(rest, "/")
			if rest, ok = paths.Below("cwd", rest); ok {
				return paths.Join(dir, rest)
			}
		}
	}
	return p
}

// touch records an effect on the file that an operand names.
func (a *analyzer) touch(e effect.Effect, dir, name string) {
	if name == "" {
		return
	}
	if sets := a.foundSets(name); sets != nil {
		a.touchFound(e, dir, sets)
		return
	}
	e.Target = locate(dir, name)
	if len(e.Target) > paths.MaxLength && !e.Implied {
		a.limit("a path is longer than 8,192 bytes")
	}
	if a.isStream(e) || len(e.Target) > paths.MaxLength {
		return
	}
	if !effect.Known(e.Target) {
		a.touchPossible(e, dir)
		e.Target = strings.ReplaceAll(e.Target, effect.GapNumber, "0")
	}
	a.removes = a.removes || e.Kind == effect.Remove
	if e.Kind == effect.Write && !e.Implied && effect.Known(e.Target) {
		a.create(e.Target)
	}
	a.emit(e)
}

// touchPossible records the existing files that a partly unknown name could
// stand for. A pattern in it has not been expanded yet. Where its folder is
// unknown, only that pattern is tried, in the present folder and at home.
func (a *analyzer) touchPossible(e effect.Effect, dir string) {
	if e.Kind == effect.List || e.Kind == effect.Enter || e.Implied || effect.Opaque(e.Target) {
		return
	}
	patterns := []string{paths.Join(dir, e.Target)}
	if i := strings.LastIndexByte(path.Dir(patterns[0]), 0); i >= 0 {
		_, written, _ := strings.Cut(patterns[0][i:], "/")
		if !paths.HasMeta(written) || !effect.Known(written) || sweeps(written) && !strings.Contains(written, "/") {
			return
		}
		patterns = []string{paths.Join(a.env.Dir, written), paths.Join(a.env.Home, written)}
	}
	g := &a.globber
	g.Dots, g.Stars, g.Fold = strings.HasPrefix(path.Base(e.Target), "\x00"), false, false
	e.Perhaps, e.Implied = true, true
	for _, pattern := range patterns {
		pattern = effect.FillGaps(strings.ReplaceAll(pattern, effect.GapNumber, "[0-9]*"), "*")
		for _, e.Target = range a.glob(g, pattern) {
			a.emit(e)
		}
	}
}

// isStream reports whether an effect is on a device that stands for no file.
func (a *analyzer) isStream(e effect.Effect) bool {
	name, ok := strings.CutPrefix(e.Target, "/dev/")
	switch {
	case !ok || e.Kind == effect.Remove || e.Link:
		return false
	case name == "null" || name == "zero" || name == "random" || name == "urandom" || name == "tty":
		return true
	case strings.HasPrefix(e.Target, pipePrefix):
		_, ok = a.written[e.Target]
		return ok
	case e.Kind == effect.Write:
		// Opening a descriptor's name anew can write to a file that was only being read.
		return !a.oddDescriptors && listed("stdout stderr fd/1 fd/2", name)
	}
	return name == "stdin" || name == "fd/0"
}

func (a *analyzer) create(file string) {
	if a.added == nil {
		a.added = map[string][]string{}
	}
	for file = path.Clean(file); ; {
		dir, name := path.Dir(file), path.Base(file)
		if dir == file || !a.spend(len(a.added[dir])/64, 0) || slices.Contains(a.added[dir], name) {
			return
		}
		a.added[dir] = append(a.added[dir], name)
		if file = dir; paths.Within(dir, a.env.Dir) {
			return
		}
	}
}

// alias notes that from now on the path at stands for target.
func (a *analyzer) alias(table *map[string]string, at, target string) {
	if !effect.Known(at) {
		return
	}
	if *table == nil {
		*table = map[string]string{}
	}
	r := paths.Resolver{Links: a.links}
	if at, err := r.ResolveParent(at); err == nil && a.spend(len(*table)/16, 0) {
		(*table)[at] = target
	}
}

// locate returns where the files that will be at p are now.
func (a *analyzer) locate(p string) string {
	if a.links == nil && a.copies == nil {
		return p
	}
	r := paths.Resolver{Links: a.links}
	resolved, err := r.Resolve(p)
	if err != nil {
		return p
	}
	if source, ok := a.copiedFrom(resolved); ok {
		return source
	}
	return resolved
}

func (a *analyzer) copiedFrom(p string) (source string, ok bool) {
	for at := p; at != path.Dir(at); at = path.Dir(at) {
		if from, ok := a.copies[at]; ok {
			return from + p[len(at):], true
		}
	}
	return "", false
}

// settle adds what can only be told from the whole line. Order is ignored, as
// loops and background jobs can change it.
func (a *analyzer) settle() {
	a.scope = scope{}
	if a.links != nil || a.copies != nil {
		a.followAliases()
	}
	if a.sweeps != nil {
		a.findSweeps()
	}
	if a.added != nil {
		a.distrustNewRepositories()
		a.distrustNewNames()
	}
}

// followAliases repeats each effect where the line's own links lead.
func (a *analyzer) followAliases() {
	const hops = 8
	r := paths.Resolver{Links: a.links}
	for _, e := range slices.Clone(a.effects) {
		if !e.Kind.IsPath() || !effect.Known(e.Target) {
			continue
		}
		resolve := r.Resolve
		if e.Link {
			resolve = r.ResolveParent
		}
		// A copy is another file, unless the way leads through a link that was copied.
		for at, hop := e.Target, 0; a.spend(1, 0); hop++ {
			resolved, err := resolve(at)
			if err != nil || hop == hops {
				resolved = effect.GapWord
			}
			if resolved != path.Clean(at) {
				e.Target = resolved
				a.emit(e)
			}
			source, copied := a.copiedFrom(resolved)
			if at = source; !copied || !effect.Known(source) || hop == hops-1 && !paths.Exists(source) {
				break
			}
		}
		a.followNewLinks(e)
	}
}

// followNewLinks extends a search that opens links to those that the line makes within its reach.
func (a *analyzer) followNewLinks(e effect.Effect) {
	if e.Tree == nil || e.Tree.Links == effect.KeepLinks {
		return
	}
	root := path.Clean(e.Target)
	e.Perhaps, e.Tree = true, &effect.Tree{}
	for link, target := range a.links {
		if paths.Within(root, link) {
			e.Target = locate(path.Dir(link), target)
			a.emit(e)
		}
	}
}

// findSweeps records the folders whose every entry is removed, however the names reach rm.
func (a *analyzer) findSweeps() {
	removals := map[string]effect.Effect{}
	for _, e := range a.effects {
		if e.Kind == effect.Remove && !e.Implied {
			removals[e.Target] = e
		}
	}
	for _, s := range a.sweeps {
		var e effect.Effect
		all := true
		for i := 0; all && i < len(s.matches); i++ {
			e, all = removals[locate(s.dir, s.matches[i])]
		}
		if dir := path.Dir(strings.TrimSuffix(s.pattern, "/")); all {
			a.emit(effect.Effect{Kind: effect.Remove, Sweep: true, Implied: true, Target: locate(s.dir, dir), Text: e.Text, Command: e.Command})
		}
	}
}

// distrustNewRepositories stops git from counting as read-only when the line
// may have laid out a repository of its own, whose config can name a program.
func (a *analyzer) distrustNewRepositories() {
	made := a.links != nil || a.copies != nil
	for _, names := range a.added {
		made = made || slices.Contains(names, "HEAD")
	}
	for _, e := range a.effects {
		if made && e.Kind == effect.Run && e.Command.Repo != "" && (e.Command.Repo != a.env.Dir || !paths.Exists(a.env.Dir+"/.git")) {
			e.Command.Class = effect.Changes
		}
	}
}

// distrustNewNames covers names with spaces that the line creates and then may hand to xargs.
func (a *analyzer) distrustNewNames() {
	for _, names := range a.added {
		if i := slices.IndexFunc(names, paths.SplitsBadly); i >= 0 && a.found != nil {
			a.unknown("a new file's name could be split into an option or another path", names[i])
			return
		}
	}
}
