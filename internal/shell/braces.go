package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBraces bounds the braces in one word, which are taken apart by recursion.
const maxBraces = 1000

// braces returns the words that {a,b} and {1..3} in w stand for.
func (a *analyzer) braces(w *syntax.Word) [][]syntax.WordPart {
	open := 0
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			open += strings.Count(lit.Value, "{")
		}
	}
	if open > maxBraces {
		a.limit("a word has more than 1,000 braces")
		return nil
	}
	split := syntax.Word{Parts: w.Parts} // the tree may be followed again
	if open == 0 || a.dash || !syntax.SplitBraces(&split) {
		return [][]syntax.WordPart{w.Parts}
	}
	return a.combine(split.Parts)
}

func (a *analyzer) combine(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		choices := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			choices = a.choices(brace)
		}
		if !a.spend(len(words)*len(choices), 0) {
			return nil
		}
		next := make([][]syntax.WordPart, 0, len(words)*len(choices))
		for _, word := range words {
			for _, choice := range choices {
				next = append(next, concat(word, choice))
				a.spend(0, 16*len(word))
			}
		}
		words = next
	}
	return words
}

// concat merges literals where they meet, so that a leading "~" is seen whole.
func concat(word, more []syntax.WordPart) []syntax.WordPart {
	if len(word) > 0 && len(more) > 0 {
		left, ok1 := word[len(word)-1].(*syntax.Lit)
		right, ok2 := more[0].(*syntax.Lit)
		if ok1 && ok2 && len(left.Value)+len(right.Value) < 256 {
			return slices.Concat(word[:len(word)-1], []syntax.WordPart{&syntax.Lit{Value: left.Value + right.Value}}, more[1:])
		}
	}
	return slices.Concat(word, more)
}

func (a *analyzer) choices(brace *syntax.BraceExp) (choices [][]syntax.WordPart) {
	if !brace.Sequence {
		for _, elem := range brace.Elems {
			choices = append(choices, a.combine(elem.Parts)...)
		}
		return choices
	}
	first, last := brace.Elems[0].Lit(), brace.Elems[1].Lit()
	from, err := strconv.Atoi(first)
	to, _ := strconv.Atoi(last)
	format := "%d"
	switch padded := func(s string) bool { return len(s) > 1 && s[0] == '0' }; {
	case err != nil:
		from, to, format = int(first[0]), int(last[0]), "%c"
	case padded(first) || padded(last):
		format = "%0" + strconv.Itoa(min(64, max(len(first), len(last)))) + "d"
	}
	step := 1
	if len(brace.Elems) > 2 {
		n, _ := strconv.Atoi(brace.Elems[2].Lit())
		step = max(n, -n, 1)
	}
	if to < from {
		step = -step
	}
	for n := from; min(from, to) <= n && n <= max(from, to) && a.spend(1, 0); n += step {
		choices = append(choices, []syntax.WordPart{&syntax.Lit{Value: fmt.Sprintf(format, n)}})
	}
	return choices
}
