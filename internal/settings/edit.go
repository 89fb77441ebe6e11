package settings

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/callgate/callgate/effect"
)

// An Editor changes a JSON file, and leaves all other bytes as they are. After
// an error its methods do nothing. A key is the path of names and indexes to a value.
type Editor struct {
	doc *document
	err error
}

// Add appends the strings that an array does not have yet, and makes the array if need be.
func (e *Editor) Add(key []string, items ...string) {
	for _, item := range items {
		if _, list := e.array(key); !slices.ContainsFunc(list, func(v hujson.Value) bool { return scalar(&v) == item }) {
			e.Append(key, Quote(item))
		}
	}
}

// Append appends JSON text to an array, and makes the array if need be.
func (e *Editor) Append(key []string, item string) {
	e.setDefault(key, "[]")
	if array, _ := e.array(key); array != nil {
		e.insert(array, item)
	}
}

// Items returns the text of each item of an array.
func (e *Editor) Items(key []string) (items []string) {
	_, list := e.array(key)
	for _, v := range list {
		items = append(items, string(e.doc.text[v.StartOffset:v.EndOffset]))
	}
	return items
}

// Remove removes the strings for which unwanted reports true from an array.
func (e *Editor) Remove(key []string, unwanted func(string) bool) {
	_, list := e.array(key)
	for i, v := range slices.Backward(list) {
		if s, ok := text(&v); ok && unwanted(s) {
			e.RemoveAt(key, i)
		}
	}
}

// RemoveAt removes one item of an array. Comments stay.
func (e *Editor) RemoveAt(key []string, i int) {
	_, list := e.array(key)
	if i >= len(list) {
		return
	}
	v, src := list[i], e.doc.text
	from, to := v.StartOffset, v.EndOffset
	if len(bytes.TrimSpace(v.BeforeExtra)) == 0 {
		from -= len(v.BeforeExtra)
	}
	switch {
	case i < len(list)-1 || v.AfterExtra != nil:
		e.splice(src[:from], bytes.TrimLeft(v.AfterExtra, " \t"), src[to+len(v.AfterExtra)+1:])
	case i > 0:
		comma := list[i-1].EndOffset + len(list[i-1].AfterExtra)
		e.splice(src[:comma], src[comma+1:from], src[to:])
	case from < v.StartOffset:
		e.splice(src[:from], bytes.TrimLeft(src[to:], " \t\r\n"))
	default:
		e.splice(src[:from], src[to:])
	}
}

// Set gives a key a value, which is JSON text.
func (e *Editor) Set(key []string, value string) {
	if v := e.find(key); v != nil {
		e.splice(e.doc.text[:v.StartOffset], []byte(value), e.doc.text[v.EndOffset:])
		return
	}
	last := len(key) - 1
	e.setDefault(key[:last], "{}")
	if parent := e.find(key[:last]); parent != nil && parent.Value.Kind() == '{' {
		e.insert(parent, Quote(key[last])+": "+value)
	} else if parent != nil {
		e.err = e.doc.position(parent).Problemf("%q must be an object", key[last-1])
	}
}

// setDefault is Set for a key that is absent or null.
func (e *Editor) setDefault(key []string, value string) {
	if v := e.find(key); e.err == nil && (v == nil || isNull(v)) {
		e.Set(key, value)
	}
}

// Quote returns s as a JSON string, with "&", "<" and ">" left readable.
func Quote(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

func (e *Editor) find(key []string) *hujson.Value {
	if e.err != nil {
		return nil
	}
	v := &e.doc.root
	for i := 0; v != nil && i < len(key); i++ {
		list, _ := elements(v)
		if at, err := strconv.Atoi(key[i]); err == nil && at >= 0 && at < len(list) {
			v = &list[at]
		} else {
			v = member(v, key[i])
		}
	}
	return v
}

func (e *Editor) array(key []string) (*hujson.Value, []hujson.Value) {
	v := e.find(key)
	if v == nil || isNull(v) {
		return nil, nil
	}
	list, ok := elements(v)
	if !ok {
		e.err = e.doc.position(v).Problemf("%q must be an array", key[len(key)-1])
		return nil, nil
	}
	return v, list
}

// insert adds the last item of an array or object, laid out like the one before it.
func (e *Editor) insert(container *hujson.Value, item string) {
	src, end := e.doc.text, container.EndOffset-1
	at := len(bytes.TrimRight(src[:end], " \t\r\n"))
	newline := "\n"
	if bytes.Contains(src, []byte("\r\n")) {
		newline = "\r\n"
	}
	var first, last *hujson.Value // the last item's beginning and end
	switch c := container.Value.(type) {
	case *hujson.Array:
		if n := len(c.Elements); n > 0 {
			first, last = &c.Elements[n-1], &c.Elements[n-1]
		}
	case *hujson.Object:
		if n := len(c.Members); n > 0 {
			first, last = &c.Members[n-1].Name, &c.Members[n-1].Value
		}
	}
	if last == nil {
		indent := e.indent(container.StartOffset)
		e.splice(src[:at], []byte(newline+indent+e.step()+item+newline+indent), src[end:])
		return
	}
	lead := " "
	if bytes.Contains(first.BeforeExtra, []byte("\n")) || bytes.Contains(src[last.EndOffset:at], []byte("//")) {
		lead = newline + e.indent(first.StartOffset)
	}
	if last.AfterExtra != nil { // a trailing comma
		e.splice(src[:at], []byte(lead+item+","), src[at:])
	} else {
		e.splice(src[:last.EndOffset], []byte(","), src[last.EndOffset:at], []byte(lead+item), src[at:])
	}
}

// indent returns the spaces that begin the line with this offset.
func (e *Editor) indent(offset int) string {
	line := e.doc.text[bytes.LastIndexByte(e.doc.text[:offset], '\n')+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// step returns one level of the file's indentation.
func (e *Editor) step() string {
	if root := e.doc.root.Value.(*hujson.Object); len(root.Members) > 0 {
		if indent := e.indent(root.Members[0].Name.StartOffset); indent != "" {
			return indent
		}
	}
	return "  "
}

func (e *Editor) splice(pieces ...[]byte) {
	doc, err := parseDocument(e.doc.name, slices.Concat(pieces...))
	if e.err = err; err == nil {
		e.doc = doc
	}
}

// DropTrailingCommas removes the commas that strict JSON does not allow, and returns their number.
func (e *Editor) DropTrailingCommas() int {
	var commas []int
	for v := range e.doc.root.All() {
		var last *hujson.Value
		if list, _ := elements(v); len(list) > 0 {
			last = &list[len(list)-1]
		}
		for _, value := range members(v) {
			last = value
		}
		if last != nil && last.AfterExtra != nil {
			commas = append(commas, last.EndOffset+len(last.AfterExtra))
		}
	}
	slices.Sort(commas)
	text := slices.Clone(e.doc.text)
	for _, at := range slices.Backward(commas) {
		text = slices.Delete(text, at, at+1)
	}
	if commas != nil && e.err == nil {
		e.splice(text)
	}
	return len(commas)
}

// Rewrite puts, for each string of an array, the strings that change returns for it. They are asked for from last to first.
func (e *Editor) Rewrite(key []string, change func(item string, at effect.Position) []string) {
	_, list := e.array(key)
	doc := e.doc // changes further on leave the positions before them as they are
	for i, v := range slices.Backward(list) {
		item, isText := text(&v)
		if !isText {
			continue
		}
		switch items := change(item, doc.position(&v)); {
		case len(items) == 0:
			e.RemoveAt(key, i)
		case len(items) > 1 || items[0] != item:
			for j := range items {
				items[j] = Quote(items[j])
			}
			e.splice(e.doc.text[:v.StartOffset], []byte(strings.Join(items, ", ")), e.doc.text[v.EndOffset:])
		}
	}
}
