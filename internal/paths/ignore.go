package paths

import (
	"path"
	"strings"
)

// An IgnoreRule is one line of a file in gitignore syntax.
type IgnoreRule struct {
	pattern Pattern
	// Negated is set for a line that starts with "!".
	Negated bool
	dirOnly bool
}

// ParseIgnore reads one line that applies below dir. It fails for blank lines and comments.
func ParseIgnore(dir, line string) (rule IgnoreRule, ok bool) {
	line = strings.TrimSuffix(line, "\r")
	if !strings.HasSuffix(line, `\ `) {
		line = strings.TrimRight(line, " ")
	}
	if line == "" || line[0] == '#' {
		return rule, false
	}
	line, rule.Negated = strings.CutPrefix(line, "!")
	line, rule.dirOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	} else if strings.HasSuffix(line, "/**") {
		line += "/*" // what is inside, but not the folder
	}
	rule.pattern, ok = NewPattern(dir, line)
	return rule, ok
}

// LastMatch returns the rule that decides about p, or nil.
func LastMatch(rules []IgnoreRule, p string, isDir bool) *IgnoreRule {
	for i := len(rules) - 1; i >= 0; i-- {
		if r := &rules[i]; (isDir || !r.dirOnly) && r.pattern.Matches(p) {
			return r
		}
	}
	return nil
}

// Ignores answers what the ignore files in and above a folder leave out.
type Ignores struct {
	// Git is set to honour git's files, which count only inside a repository.
	Git bool
	// Names are other ignore files, weakest first. All of them outrank git's.
	Names []string

	folders map[string]*ignoreLists
}

type ignoreLists struct {
	inRepo     bool
	git, other []IgnoreRule
}

// Match returns the rule that decides about p, or nil.
func (ig *Ignores) Match(p string, isDir bool) *IgnoreRule {
	lists := ig.in(path.Dir(p))
	if r := LastMatch(lists.other, p, isDir); r != nil {
		return r
	}
	return LastMatch(lists.git, p, isDir)
}

func (ig *Ignores) in(dir string) *ignoreLists {
	if lists := ig.folders[dir]; lists != nil {
		return lists
	}
	var lists ignoreLists
	if parent := path.Dir(dir); parent != dir {
		lists = *ig.in(parent)
	}
	if ig.Git && Exists(Join(dir, ".git")) {
		lists.inRepo, lists.git = true, appendIgnores(nil, dir, ".git/info/exclude")
	}
	if lists.inRepo {
		lists.git = appendIgnores(lists.git, dir, ".gitignore")
	}
	for _, name := range ig.Names {
		lists.other = appendIgnores(lists.other, dir, name)
	}
	if ig.folders == nil {
		ig.folders = map[string]*ignoreLists{}
	}
	ig.folders[dir] = &lists
	return &lists
}

func appendIgnores(rules []IgnoreRule, dir, name string) []IgnoreRule {
	rules = rules[:len(rules):len(rules)] // siblings share the parent's rules
	for line := range strings.SplitSeq(string(readSmall(Join(dir, name), 1<<20)), "\n") {
		if rule, ok := ParseIgnore(dir, line); ok {
			rules = append(rules, rule)
		}
	}
	return rules
}
