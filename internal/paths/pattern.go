package paths

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxSegments lets the states of a match fit one word.
const maxSegments = 63

// HasMeta reports whether s has a character that is special in a pattern.
func HasMeta(s string) bool { return strings.ContainsAny(s, `*?[\`) }

// Escape returns the pattern that matches only s.
func Escape(s string) string {
	if !HasMeta(s) {
		return s
	}
	var b strings.Builder
	for i := range len(s) {
		if strings.IndexByte(`*?[]\`, s[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// Unescape removes one level of backslashes.
func Unescape(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// MatchName reports whether one file name matches a pattern, as fnmatch would.
func MatchName(pattern, name string) bool {
	if !HasMeta(pattern) {
		return pattern == name
	}
	if pattern[0] == '*' && !HasMeta(pattern[1:]) {
		return strings.HasSuffix(name, pattern[1:])
	}
	ok, err := doublestar.Match(portable(pattern), name)
	if err != nil {
		return Unescape(pattern) == name
	}
	return ok
}

var posixClasses = [...][2]string{
	{"[:alnum:]", "a-zA-Z0-9"}, {"[:alpha:]", "a-zA-Z"}, {"[:blank:]", " \t"}, {"[:cntrl:]", "\x01-\x1f"},
	{"[:digit:]", "0-9"}, {"[:graph:]", `\!"-~`}, {"[:lower:]", "a-z"}, {"[:print:]", " -~"},
	{"[:punct:]", `\!"-/:-@[-` + "`{-~"}, {"[:space:]", " \t-\r"}, {"[:upper:]", "A-Z"}, {"[:xdigit:]", "0-9a-fA-F"},
}

// portable rewrites what doublestar reads differently from fnmatch: braces,
// named classes, and a "]" that opens a class.
func portable(pattern string) string {
	if !strings.ContainsAny(pattern, "{}[") {
		return pattern
	}
	for _, class := range posixClasses {
		pattern = strings.ReplaceAll(pattern, class[0], class[1])
	}
	var b strings.Builder
	for i, open := 0, -1; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			b.WriteByte(c)
			i++
		case c == '[' && open < 0:
			open = i
		case c == ']' && open >= 0:
			if since := pattern[open+1 : i]; since == "" || since == "!" || since == "^" {
				b.WriteByte('\\')
			} else {
				open = -1
			}
		case (c == '{' || c == '}') && open < 0:
			b.WriteByte('\\')
		}
		b.WriteByte(pattern[i])
	}
	return b.String()
}

// A Pattern matches paths below a folder, one name at a time. A segment "**"
// stands for any number of names.
type Pattern struct {
	// Base is the folder, taken literally.
	Base     string
	Segments []string
}

// NewPattern returns the pattern for glob below base. Names without wildcards
// at its beginning become part of Base. It fails for a glob of too many names.
func NewPattern(base, glob string) (Pattern, bool) {
	p := Pattern{Base: base}
	for name := range strings.SplitSeq(glob, "/") {
		switch {
		case name == "" || name == ".":
		case p.Segments == nil && !HasMeta(name):
			p.Base = Join(p.Base, name)
		default:
			p.Segments = append(p.Segments, name)
		}
	}
	return p, len(p.Segments) <= maxSegments
}

// String returns the pattern as one absolute glob.
func (p Pattern) String() string { return Join(Escape(p.Base), strings.Join(p.Segments, "/")) }

// Folded returns the pattern in lower case.
func (p Pattern) Folded() Pattern {
	folded := Pattern{Base: strings.ToLower(p.Base), Segments: slices.Clone(p.Segments)}
	for i, segment := range p.Segments {
		folded.Segments[i] = strings.ToLower(segment)
	}
	return folded
}

// Find returns the length of the shortest beginning of path, of at least from
// bytes and made of whole names, that the pattern matches. It is -1 if there is none.
func (p Pattern) Find(path string, from int) int {
	end, _ := p.scan(path, from)
	return end
}

// Matches reports whether the pattern matches path itself.
func (p Pattern) Matches(path string) bool { return p.Find(path, len(path)) >= 0 }

// MayMatchBelow reports whether a path below dir, or dir itself, can match.
func (p Pattern) MayMatchBelow(dir string) bool {
	end, alive := p.scan(dir, 0)
	return end >= 0 || alive || Within(dir, p.Base)
}

// MayHold reports whether the pattern can match a path that lies below dir.
func (p Pattern) MayHold(dir string) bool {
	_, alive := p.scan(dir, len(dir)+1)
	return alive
}

// scan keeps the set of segments that the next name may match, so that many
// "**" cost no backtracking.
func (p Pattern) scan(path string, from int) (end int, alive bool) {
	rest, ok := Below(p.Base, path)
	if !ok {
		return -1, false
	}
	end = len(p.Base)
	for states := p.skipStars(1); states != 0; {
		if states>>len(p.Segments) != 0 && end >= from {
			return end, true
		}
		if rest == "" {
			return -1, true
		}
		name, after, _ := strings.Cut(rest, "/")
		end, rest = len(path)-len(rest)+len(name), after
		states = p.advance(states, func(segment string) bool { return MatchName(segment, name) })
	}
	return -1, false
}

// advance returns the states after one more name.
func (p Pattern) advance(states uint64, matches func(segment string) bool) (next uint64) {
	for ; states != 0; states &= states - 1 {
		switch i := bits.TrailingZeros64(states); {
		case i == len(p.Segments):
		case p.Segments[i] == "**":
			next |= 1 << i
		case matches(p.Segments[i]):
			next |= 2 << i
		}
	}
	return p.skipStars(next)
}

func (p Pattern) skipStars(states uint64) uint64 {
	for i, segment := range p.Segments {
		if states>>i&1 != 0 && segment == "**" {
			states |= 2 << i
		}
	}
	return states
}

// maxAlternatives bounds what braces in a pattern expand to.
const maxAlternatives = 1024

// ExpandBraces returns the patterns that "{a,b}" in glob stands for. It fails
// if there are too many.
func ExpandBraces(glob string) ([]string, bool) {
	var done []string
	for todo := []string{glob}; len(todo) > 0; {
		last := len(todo) - 1
		next := todo[last]
		todo = todo[:last]
		end := strings.IndexByte(next, '}')
		start := strings.LastIndexByte(next[:max(end, 0)], '{')
		if start < 0 || start > 0 && next[start-1] == '\\' {
			done = append(done, next)
			continue
		}
		for choice := range strings.SplitSeq(next[start+1:end], ",") {
			todo = append(todo, next[:start]+choice+next[end+1:])
		}
		if len(done)+len(todo) > maxAlternatives {
			return nil, false
		}
	}
	return done, true
}

// Contains reports whether p matches every path that inner does, or a folder above it. It errs on the side of false.
func (p Pattern) Contains(inner Pattern) bool {
	rest, ok := Below(p.Base, inner.Base)
	if !ok {
		return false
	}
	var names []string
	for name := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '/' }) {
		names = append(names, Escape(name))
	}
	states := p.skipStars(1)
	for _, name := range append(names, inner.Segments...) {
		if states>>len(p.Segments) != 0 {
			break
		}
		states = p.advance(states, func(segment string) bool {
			// A "*" of inner is matched, as text, only by a "*".
			plain := !strings.ContainsAny(name, `?[\`) && (!HasMeta(name) || !strings.ContainsAny(segment, `?[\`))
			return name != "**" && (segment == name || segment == "*" || plain && MatchName(segment, name))
		})
	}
	return states>>len(p.Segments) != 0
}

// Examples returns paths that the pattern may match, or that lie below one.
func (p Pattern) Examples() []string {
	// The second word is for where a rule exempts the first, as it may ".env.example".
	return append(p.examples("example"), p.examples("other")[0])
}

func (p Pattern) examples(word string) []string {
	file, deep := p.Base, p.Base
	for _, segment := range p.Segments {
		if segment == "**" {
			deep = Join(deep, "sub")
			continue
		}
		for {
			before, rest, open := strings.Cut(segment, "[")
			class, after, closed := strings.Cut(rest, "]")
			if !open || !closed || class == "" || strings.HasSuffix(before, `\`) {
				break
			}
			segment = before + strings.Replace(strings.Replace(class[:1], "!", "x", 1), "^", "x", 1) + after
		}
		name := Unescape(strings.NewReplacer("*", word, "?", "x").Replace(segment))
		file, deep = Join(file, name), Join(deep, name)
	}
	if strings.Contains(file[strings.LastIndexByte(file, '/'):], ".") && !IsDir(file) {
		return []string{file, deep, Join(file, "example")}
	}
	return []string{Join(file, "example"), file, Join(deep, "example")}
}
