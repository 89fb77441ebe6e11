package tools

import (
	"bytes"
	"encoding/binary"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"
)

// A matcher finds the lines that match a regular expression.
type matcher struct {
	re        *regexp.Regexp
	multiline bool
	// needles are texts of which every match holds one. Looking for those is many times faster.
	needles [][]byte
	fold    bool
}

func newMatcher(pattern string, fold, multiline bool) (*matcher, error) {
	flags := "(?m)"
	if fold {
		flags += "(?i)"
	}
	if multiline {
		flags += "(?s)"
	}
	re, err := regexp.Compile(flags + pattern)
	if err != nil {
		return nil, err
	}
	m := &matcher{re: re, multiline: multiline}
	tree, _ := syntax.Parse(flags+pattern, syntax.Perl) // it has just compiled
	needles := m.required(tree)
	for _, needle := range needles {
		if m.fold {
			needle = strings.ToLower(needle)
		}
		m.needles = append(m.needles, []byte(needle))
	}
	return m, nil
}

// required returns texts of which every match of re holds one, or nil.
func (m *matcher) required(re *syntax.Regexp) (best []string) {
	switch re.Op {
	case syntax.OpLiteral:
		text := string(re.Rune)
		if m.fold = m.fold || re.Flags&syntax.FoldCase != 0; utf8.RuneCountInString(text) == len(text) {
			return []string{text}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return m.required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if texts := m.required(sub); shortest(texts) > shortest(best) {
				best = texts
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			texts := m.required(sub)
			if best = append(best, texts...); texts == nil || len(best) > 16 {
				return nil
			}
		}
	}
	return best
}

func shortest(texts []string) (n int) {
	for i, text := range texts {
		if i == 0 || len(text) < n {
			n = len(text)
		}
	}
	return n
}

// lines yields where each run of lines that holds a match begins and ends.
func (m *matcher) lines(data []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		searched := data
		if m.fold && m.needles != nil {
			scratch := scratches.Get().(*[]byte)
			defer scratches.Put(scratch)
			*scratch = lowerASCII(*scratch, data)
			searched = *scratch
		}
		candidate := m.finder(searched)
		for at := 0; at < len(data); {
			from := candidate(at)
			to := from
			if m.multiline && from >= 0 {
				span := m.re.FindIndex(data[at:])
				if span == nil {
					return
				}
				from, to = at+span[0], at+max(span[0], span[1]-1)
			}
			if from < 0 || from >= len(data) {
				return
			}
			start := at + bytes.LastIndexByte(data[at:from], '\n') + 1
			at = lineEnd(data, to)
			if (m.multiline || m.re.Match(bytes.TrimRight(data[start:at], "\r\n"))) && !yield(start, at) {
				return
			}
		}
	}
}

// finder returns a function that gives the first place, from an offset on, where a needle is, or -1.
func (m *matcher) finder(data []byte) func(at int) int {
	if m.needles == nil {
		return func(at int) int { return at }
	}
	next := make([]int, len(m.needles)) // one past where each was last found; -1 once it is gone
	return func(at int) int {
		first := -1
		for i, needle := range m.needles {
			if next[i] >= 0 && next[i] <= at {
				if next[i] = bytes.Index(data[at:], needle); next[i] >= 0 {
					next[i] += at + 1
				}
			}
			if next[i] > 0 && (first < 0 || next[i]-1 < first) {
				first = next[i] - 1
			}
		}
		return first
	}
}

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// lowerASCII takes eight bytes at a time. A byte's top bit is made to say whether it is from A to Z.
func lowerASCII(scratch, data []byte) []byte {
	const each = 0x0101010101010101
	lower := append(append(scratch[:0], data...), make([]byte, 7)...)
	for rest := lower; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word & (0x7f * each)
		upper := (low + (0x80-'A')*each) &^ (low + (0x7f-'Z')*each) &^ word & (0x80 * each)
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	return lower[:len(data)]
}

// lineEnd returns the offset after the line that holds at.
func lineEnd(data []byte, at int) int {
	if n := bytes.IndexByte(data[at:], '\n'); n >= 0 {
		return at + n + 1
	}
	return len(data)
}
