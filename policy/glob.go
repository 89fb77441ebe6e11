package policy

import (
	"slices"
	"strings"
)

// wild stands for "*" once a pattern's escapes have been read.
const wild = "\x01"

// A glob is text in which wild stands for any run of characters.
type glob string

func globOf(pattern string) glob { return glob(strings.ReplaceAll(pattern, "*", wild)) }

// prefix returns the text before the first wildcard.
func (g glob) prefix() string {
	prefix, _, _ := strings.Cut(string(g), wild)
	return prefix
}

func (g glob) match(text string) bool {
	part, rest, more := strings.Cut(string(g), wild)
	if !more {
		return part == text
	}
	text, ok := strings.CutPrefix(text, part)
	for ok {
		if part, rest, more = strings.Cut(rest, wild); !more {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return false
}

// matchStart reports whether g matches text, or its first words.
func (g glob) matchStart(text string) bool {
	if !strings.Contains(string(g), wild) {
		rest, ok := strings.CutPrefix(text, string(g))
		return ok && (rest == "" || rest[0] == ' ' || g == "")
	}
	return g.match(text) || (g + " " + wild).match(text)
}

// An index finds the items whose key is a prefix of a text, in logarithmic time.
type index[T any] struct{ entries []indexEntry[T] }

type indexEntry[T any] struct {
	key  string
	item T
	// shorter is the nearest earlier entry whose key is a prefix of this one, or -1.
	shorter int
}

func (x *index[T]) add(key string, item T) {
	x.entries = append(x.entries, indexEntry[T]{key: key, item: item, shorter: len(x.entries)})
}

// seal must follow the last add.
func (x *index[T]) seal() {
	// Of equal keys, the first added is found first.
	slices.SortFunc(x.entries, func(a, b indexEntry[T]) int {
		if order := strings.Compare(a.key, b.key); order != 0 {
			return order
		}
		return b.shorter - a.shorter
	})
	for i := range x.entries {
		x.entries[i].shorter = x.longest(i-1, x.entries[i].key)
	}
}

func (x *index[T]) longest(i int, text string) int {
	for i >= 0 && !strings.HasPrefix(text, x.entries[i].key) {
		i = x.entries[i].shorter
	}
	return i
}

// find returns the first item that ok accepts, longest key first.
func (x *index[T]) find(text string, ok func(*T) bool) *T {
	low, high := 0, len(x.entries)
	for low < high {
		if mid := (low + high) / 2; x.entries[mid].key <= text {
			low = mid + 1
		} else {
			high = mid
		}
	}
	for i := x.longest(low-1, text); i >= 0; i = x.entries[i].shorter {
		if item := &x.entries[i].item; ok(item) {
			return item
		}
	}
	return nil
}

// globRules are rules that each match one text.
type globRules struct{ index[globRule] }

type globRule struct {
	glob glob
	// open is set if further words may follow.
	open bool
	rule *Rule
}

func (r globRule) matches(text string) bool {
	if r.open {
		return r.glob.matchStart(text)
	}
	return r.glob.match(text)
}

func (x *globRules) put(r globRule) { x.add(r.glob.prefix(), r) }

func (x *globRules) match(text string) *Rule {
	if r := x.find(text, func(r *globRule) bool { return r.matches(text) }); r != nil {
		return r.rule
	}
	return nil
}
