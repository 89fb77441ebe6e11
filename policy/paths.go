package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// pathRules are the Read or the Edit rules of one behaviour. Those of deny and
// ask are held in lower case, since a file system may ignore case.
type pathRules struct {
	all []*pathRule
	// Each rule is indexed once: by its folder if that is below its anchor, or
	// else by how one of its names begins or ends.
	bases      map[string][]*pathRule
	names      index[*pathRule]
	extensions map[string][]*pathRule
}

type pathRule struct {
	paths.Pattern
	rule *Rule
	// only, if set, is the one tool that the rule binds.
	only string
	// relative is set if a later "!" rule can add to except.
	relative bool
	except   []paths.Pattern
	// glob is the pattern in the case that it was written in.
	glob paths.Pattern
}

func (c *compiler) addPath(set *ruleSet, f form, r *Rule) error {
	rules, only := &set.reads, ""
	if f.tool.Kind == effect.Write {
		rules = &set.edits
	} else if f.name != "Read" {
		only = f.name
	}
	spec, exempts := strings.CutPrefix(f.spec, "!")
	switch {
	case set.strict:
		spec = generous(spec)
	case exempts:
		return errors.New(`"!" belongs in a deny or ask rule`)
	case f.name != "Read" && f.name != "Edit":
		family := "Edit"
		if only != "" {
			family = "Read"
		}
		return fmt.Errorf("write %s(%s)", family, spec)
	case strings.HasPrefix(spec, "../") || strings.Contains(spec, "/../"):
		return errors.New(`an allowed path cannot hold "..": start it with // or ~/`)
	}
	specs, ok := []string{spec}, true
	if set.strict && strings.Contains(spec, "{") {
		specs, ok = paths.ExpandBraces(spec)
		specs = append(specs, spec)
	}
	if set.strict && strings.Contains(spec, "[") { // as in app/[id]/page.tsx
		specs = append(specs, strings.NewReplacer("[", `\[`, "]", `\]`).Replace(spec))
	}
	if !ok {
		return errors.New("it has too many alternatives")
	}
	for _, spec := range specs {
		anchors, rest, relative := c.anchors(spec, r, set.strict)
		if anchors == nil {
			return errors.New("the home folder is not known")
		}
		for _, anchor := range anchors {
			patterns, ok := c.patterns(anchor, rest, relative, set.strict)
			if !ok {
				return errors.New("its path is too deep")
			}
			for _, pattern := range patterns {
				if exempts {
					rules.exempt(pattern.Folded(), r)
				} else {
					rules.put(&pathRule{Pattern: pattern, glob: pattern, rule: r, only: only, relative: relative}, anchor, set.strict)
				}
			}
		}
	}
	return nil
}

// generous reads the spellings that the author of a deny or ask rule evidently meant as a path.
func generous(spec string) string {
	if len(spec) > 2 && (spec[0] == '"' || spec[0] == '\'') && spec[len(spec)-1] == spec[0] {
		spec = spec[1 : len(spec)-1]
	}
	for _, home := range [...]string{"$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(spec, home); ok {
			return "~/" + rest
		}
	}
	if rest, ok := strings.CutSuffix(spec, ":*"); ok {
		return rest + "*"
	}
	return spec
}

// anchors returns the folders that a pattern starts from, and the rest of it.
func (c *compiler) anchors(spec string, r *Rule, strict bool) (anchors []string, rest string, relative bool) {
	switch {
	case strings.HasPrefix(spec, "//"):
		return []string{"/"}, spec[2:], false
	case spec == "~" || strings.HasPrefix(spec, "~/"):
		if c.home == "" {
			return nil, "", false
		}
		return []string{c.home}, spec[1:], false
	case !strings.HasPrefix(spec, "/"):
		return []string{c.dir}, spec, true
	}
	anchors = []string{c.dir}
	if r.Root != "" {
		anchors[0], _ = c.resolver.Resolve(r.Root)
	}
	if strict && !strings.HasPrefix(spec, "/*") { // "/*.log" is not meant for the whole disk
		anchors = append(anchors, "/")
	}
	return anchors, spec, false
}

// patterns returns what a path in gitignore syntax matches from an anchor. A
// rule that matches a folder covers all below it.
func (c *compiler) patterns(anchor, glob string, relative, strict bool) ([]paths.Pattern, bool) {
	glob, pinned := strings.CutPrefix(glob, "./")
	glob, contents := strings.CutSuffix(strings.TrimSuffix(glob, "/"), "/**")
	if strict && strings.Contains(glob, "..") {
		for glob = path.Clean(strings.TrimPrefix(glob, "/")); glob == ".." || strings.HasPrefix(glob, "../"); relative = false {
			anchor, glob = path.Dir(anchor), strings.TrimPrefix(glob[2:], "/")
		}
	}
	top, ok := paths.NewPattern(anchor, glob)
	patterns := []paths.Pattern{top}
	if relative && glob != "." && !strings.Contains(glob, "/") && (strict || !pinned && !contents) {
		patterns[0], ok = paths.NewPattern(anchor, "**/"+glob)
	}
	// A deny follows links to the real place. An allow does so only for a link
	// in the root, such as /tmp on macOS, which an agent cannot have planted.
	first, _, _ := strings.Cut(top.Base[1:], "/")
	switch {
	case strict && top.Base != anchor:
		if resolved, err := c.resolver.Resolve(top.Base); err == nil && resolved != top.Base {
			patterns = append(patterns, paths.Pattern{Base: resolved, Segments: top.Segments})
		}
	case anchor == "/" && first != "":
		if resolved, err := c.resolver.Resolve("/" + first); err == nil && resolved != "/"+first {
			patterns = append(patterns, paths.Pattern{Base: resolved + top.Base[1+len(first):], Segments: top.Segments})
		}
	}
	return patterns, ok
}

func (x *pathRules) put(r *pathRule, anchor string, strict bool) {
	deeper := r.Base != anchor
	if strict {
		r.Pattern = r.Folded()
	}
	if x.all == nil {
		x.bases, x.extensions = map[string][]*pathRule{}, map[string][]*pathRule{}
	}
	x.all = append(x.all, r)
	start, extension := "", ""
	for _, segment := range r.Segments {
		if i := strings.IndexAny(segment+"*", `*?[\`); i > len(start) {
			start = segment[:i]
		}
		if ext := path.Ext(segment); !strings.ContainsAny(ext, `*?[]\`) && ext != "" {
			extension = ext
		}
	}
	switch {
	case !deeper && start != "":
		x.names.add(start, r)
	case !deeper && extension != "":
		x.extensions[extension] = append(x.extensions[extension], r)
	default:
		x.bases[r.Base] = append(x.bases[r.Base], r)
	}
}

// exempt applies a "!" rule to the earlier relative rules of its own list.
func (x *pathRules) exempt(p paths.Pattern, from *Rule) {
	for _, r := range x.all {
		if r.relative && r.rule.Source == from.Source && r.rule.File == from.File {
			r.except = append(r.except, p)
		}
	}
}

// find returns the length of the shortest beginning of p that the rule matches, or -1.
func (r *pathRule) find(p string) int {
	for from := 0; ; {
		end := r.Find(p, from)
		if end < 0 || !slices.ContainsFunc(r.except, func(except paths.Pattern) bool { return except.Matches(p[:end]) }) {
			return end
		}
		from = end + 1
	}
}

// match returns a rule that covers the clean path p, and the length of the part of p that it names.
func (x *pathRules) match(p, tool string) (found *pathRule, end int) {
	if x.all == nil {
		return nil, 0
	}
	try := func(r **pathRule) bool {
		if (*r).only == "" || (*r).only == tool {
			found, end = *r, (*r).find(p)
			return end >= 0
		}
		return false
	}
	tryAll := func(rules []*pathRule) bool {
		for i := range rules {
			if try(&rules[i]) {
				return true
			}
		}
		return false
	}
	if tryAll(x.bases["/"]) {
		return found, end
	}
	for at := 0; at < len(p); {
		name, _, _ := strings.Cut(p[at:], "/")
		at += len(name) + 1
		if name != "" && (tryAll(x.bases[p[:at-1]]) || x.names.find(name, try) != nil || tryAll(x.extensions[path.Ext(name)])) {
			return found, end
		}
	}
	return nil, 0
}

// below returns the rules that could match something in or below dir.
func (x *pathRules) below(dir, tool string) (rules []*pathRule) {
	for _, r := range x.all {
		if (r.only == "" || r.only == tool) && r.MayMatchBelow(dir) {
			rules = append(rules, r)
		}
	}
	return rules
}
