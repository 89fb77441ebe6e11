package policy

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/shell"
)

// A Subject is one call being judged by a policy. It remembers what it has
// found on disk, so it serves one decision, in one goroutine.
type Subject struct {
	policy  *Policy
	call    effect.Call
	effects []effect.Effect
	walker  paths.Walker
	places  []place
	// used, if set, collects every allow rule that covers something.
	used *[]*Rule
}

// A place is the names of the file that an effect is on, which are all judged.
type place struct {
	// names[0] is where it leads. The others are as it was asked for, and where
	// that leads if a tool takes ".." out first. It is nil until resolved.
	names []string
	err   error
}

// A Match is something in a call that a rule or the floor objects to.
type Match struct {
	// Rule is nil for a match of the floor.
	Rule *Rule
	// Part is the command, path or input that matched.
	Part string
	// Doubt, if set, says why the rule only might match.
	Doubt string
	// Reason says what the floor objects to.
	Reason string
	// Retry is the same command with the denied files left out.
	Retry string
}

// Judge begins a decision. The paths in effects must be absolute.
func (p *Policy) Judge(call effect.Call, effects []effect.Effect) Subject {
	return Subject{policy: p, call: call, effects: effects, walker: paths.Walker{Resolver: paths.Resolver{Base: p.dir}}}
}

// place resolves the path of effect i, which must be known.
func (s *Subject) place(i int) place {
	if s.places == nil {
		s.places = make([]place, len(s.effects))
	}
	if s.places[i].names == nil {
		s.places[i] = s.resolve(s.effects[i].Target, s.effects[i].Link)
	}
	return s.places[i]
}

func (s *Subject) resolve(target string, link bool) place {
	resolve := func(name string) (string, error) {
		if link {
			return s.walker.ResolveParent(name)
		}
		return s.walker.Resolve(name)
	}
	clean := path.Clean(target)
	resolved, err := resolve(target)
	if err != nil {
		return place{[]string{clean}, err}
	}
	names := []string{resolved}
	if asked := s.policy.rebase(clean); asked != resolved {
		names = append(names, asked)
		if strings.Contains(target, "/..") {
			other, err := resolve(clean)
			return place{append(names, other), err}
		}
	}
	return place{names: names}
}

// rebase spells a path from the resolved working directory or home, as rules do.
func (p *Policy) rebase(clean string) string {
	for _, dir := range [...][2]string{{p.config.Dir, p.dir}, {p.config.Home, p.home}} {
		if rest, ok := paths.Below(dir[0], clean); ok && dir[0] != dir[1] {
			return paths.Join(dir[1], rest)
		}
	}
	return clean
}

// names returns the paths that effect i may be on. One whose folder is unknown
// is judged by what is written, as though it lay in each place that rules start from.
func (s *Subject) names(i int) []string {
	target := s.effects[i].Target
	switch {
	case effect.Known(target):
		return s.place(i).names
	case target[0] != 0:
		return s.resolve(effect.FillGaps(target, "_"), s.effects[i].Link).names
	case isAnyFile(target):
		return nil
	}
	written := target
	if i := strings.LastIndexByte(path.Dir(target), 0); i >= 0 {
		_, written, _ = strings.Cut(target[i:], "/")
	}
	var names []string
	for _, anchor := range [...]string{s.policy.dir, s.policy.home, "/"} {
		names = append(names, path.Join("/", anchor, effect.FillGaps(written, "_")), path.Join("/", anchor, effect.FillGaps(written, "")))
	}
	return names
}

// isAnyFile reports whether neither the name nor the folder of a path is known.
func isAnyFile(target string) bool {
	if effect.Known(target) {
		return false
	}
	dir, name := path.Split(path.Clean(target))
	return (effect.Opaque(name) || name == "*") && (dir == "" || !effect.Known(dir)) || name == "." || name == ".."
}

// Err reports a path that cannot be resolved.
func (s *Subject) Err() error {
	for i, e := range s.effects {
		if e.Kind.IsPath() && !e.Implied && effect.Known(e.Target) {
			if err := s.place(i).err; err != nil {
				return errors.New(s.show(e.Target) + ": " + err.Error())
			}
		}
	}
	return nil
}

// inside reports whether a clean path is in a working directory.
func (p *Policy) inside(name string) bool {
	return slices.ContainsFunc(p.dirs, func(dir string) bool { return paths.Within(dir, name) })
}

// walk visits what effect i reaches below its target, until visit returns false.
// Folders for which prune reports true may be passed over.
func (s *Subject) walk(i int, prune func(dir string) bool, visit func(paths.Entry) bool) error {
	e := &s.effects[i]
	if e.Tree == nil || !effect.Known(e.Target) {
		return nil
	}
	root := s.place(i).names[0]
	from, tree := root, e.Tree
	moved := func(entry paths.Entry) paths.Entry {
		if tree.From != "" {
			entry.Real = paths.Join(root, entry.Rel)
		}
		return entry
	}
	if tree.From != "" {
		from = paths.Real(tree.From)
	} else if e.Link && paths.Real(root) != root {
		return nil // a link is removed or moved, not what it points to
	}
	return s.walker.Walk(from, tree,
		func(dir paths.Entry) bool { return prune != nil && prune(moved(dir).Real) },
		func(entry paths.Entry) bool { return visit(moved(entry)) })
}

// show returns a path as a person would write it.
func (s *Subject) show(p string) string {
	p = path.Clean(effect.FillGaps(p, "…"))
	if rel, ok := paths.Below(s.policy.dir, s.policy.rebase(p)); ok {
		return path.Clean(rel)
	}
	if rel, ok := paths.Below(s.policy.home, s.policy.rebase(p)); ok && len(s.policy.home) > 1 {
		return path.Join("~", rel)
	}
	return p
}

// part returns the part of the call that has an effect.
func (s *Subject) part(e *effect.Effect) string {
	switch {
	case e.Kind == effect.Run:
		return shell.Show(e.Command)
	case e.Kind.IsPath() && !effect.Opaque(e.Target):
		return s.show(e.Target)
	case e.Text != "":
		return e.Text
	case e.Command != nil:
		return shell.Show(e.Command)
	}
	return s.call.Tool
}

// Path returns the file that a file tool's call was judged to be on, with no link in its path, or "".
func (s *Subject) Path() string {
	if len(s.effects) == 0 {
		return ""
	}
	if e := &s.effects[0]; !e.Kind.IsPath() || e.Command != nil || e.Redirect || !effect.Known(e.Target) {
		return ""
	}
	return s.place(0).names[0]
}
