package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/callgate/callgate/effect"
)

// inputItems returns the arguments that xargs makes of its input.
func (c *call) inputItems(lines bool) (items []string) {
	text := strings.TrimSuffix(c.stdin.text, "\n")
	delimiter, delimited := c.value("-d")
	switch {
	case c.has("-a") || c.stdin.kind != pipedInput:
		return unknownValue
	case isFound(text):
		return []string{text}
	case !effect.Known(text) && (!lines || delimited || c.has("-0") || effect.Opaque(text)) || delimited && delimiter == "":
		return unknownValue
	case c.stdin.text == "":
		return nil
	case c.has("-0"): // known text holds no NUL
		return []string{c.stdin.text}
	case delimited:
		delimiter = decodeEscapes(delimiter)[:1]
		return strings.Split(strings.TrimSuffix(c.stdin.text, delimiter), delimiter)
	case strings.ContainsAny(text, `\'"`):
		return unknownValue
	case lines:
		for line := range strings.SplitSeq(text, "\n") {
			if line = strings.TrimLeft(line, " \t"); line != "" {
				items = append(items, line)
			}
		}
		if !effect.Known(text) { // a gap may hold further lines
			items = append(items, effect.GapWords)
		}
		return items
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
}

// batches returns the lists of items that xargs may add to its command.
func (c *call) batches(items []string) (all [][]string) {
	count, counted := c.value("-n")
	size, err := strconv.Atoi(count)
	switch uneven := c.has("-L", "-l", "-s", "-E"); {
	case len(items) < 2 || !counted && !uneven:
		return [][]string{items}
	case err == nil && size > 0 && !uneven:
		return slices.Collect(slices.Chunk(items, size))
	}
	for _, item := range items { // a batch may begin and end anywhere
		all = append(all, []string{item, effect.GapWords})
	}
	return append(all, items)
}

func (c *call) xargs() {
	words := c.operands
	if len(words) == 0 {
		return // it echoes
	}
	marker, replaces := c.value("-I", "-i", "-J")
	if marker == "" {
		marker = "{}"
	}
	items := c.inputItems(replaces)
	c.apart(func() {
		c.stdin = input{}
		c.branches++
		if replaces {
			for _, item := range items {
				c.payload(substituted(words, marker, item))
			}
		}
		if !replaces || len(items) == 0 || c.has("-n", "-L", "-l") { // the later option wins
			for _, batch := range c.batches(items) {
				c.payload(slices.Concat(words, batch))
			}
		}
	})
}

// substituted puts an item in place of a marker, as one word.
func substituted(words []string, marker, item string) []string {
	item = strings.ReplaceAll(item, effect.GapWords, effect.GapWord)
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = strings.ReplaceAll(word, marker, item)
	}
	return out
}

func (c *call) parallel() {
	words, items := c.operands, c.inputItems(true)
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, ":::") }); i >= 0 {
		words, items = words[:i], words[i+1:]
	}
	line := strings.Join(words, " ")
	if !strings.Contains(line, "{}") {
		line += " {}"
	}
	for _, item := range items {
		if len(words) > 0 {
			item = quoteGaps(item)
		}
		c.shellCode(strings.ReplaceAll(line, "{}", item))
	}
}
