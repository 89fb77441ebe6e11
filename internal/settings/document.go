package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

const (
	maxSize    = 8 << 20
	maxNesting = 100
)

// A document is a JSON object that may have comments and trailing commas.
type document struct {
	name  string
	text  []byte
	root  hujson.Value
	lines []int // offsets at which lines after the first begin
	// lenient is the offset of the first comment or trailing comma, or -1.
	lenient int
}

func parseDocument(name string, data []byte) (*document, error) {
	text, err := decode(data)
	if err != nil || len(text) > maxSize {
		return nil, effect.Position{File: name}.Problemf("it is not text of at most 8 MiB")
	}
	d := &document{name: name, text: text}
	for i := 0; ; {
		n := bytes.IndexByte(text[i:], '\n')
		if n < 0 {
			break
		}
		i += n + 1
		d.lines = append(d.lines, i)
	}
	deep, empty := d.scan()
	if deep >= 0 {
		return nil, d.at(deep).Problemf("it is nested more than %d deep", maxNesting)
	}
	// The parser wants a newline after a last comment. A file with no value holds no settings.
	if d.root, err = hujson.Parse(slices.Concat(text, []byte("\n"))); err != nil && empty {
		return parseDocument(name, bytes.TrimLeft(slices.Concat(text, []byte("\n{}\n")), "\n"))
	} else if err != nil {
		return nil, d.syntaxProblem(err)
	}
	if d.root.Value.Kind() != '{' {
		return nil, d.position(&d.root).Problemf("settings must be a JSON object")
	}
	return d, nil
}

// scan returns where text is nested too deeply for the parser's stack, or -1,
// and whether it has nothing but spaces and comments. It sets lenient.
func (d *document) scan() (tooDeep int, empty bool) {
	text, depth, empty, last := d.text, 0, true, 0
	d.lenient = -1
	lenientAt := func(i int) {
		if d.lenient < 0 {
			d.lenient = i
		}
	}
	for i := 0; i < len(text); i++ {
		end := ""
		switch text[i] {
		case ' ', '\t', '\r', '\n':
			continue
		case '{', '[':
			if depth++; depth > maxNesting {
				return i, false
			}
		case '}', ']':
			if depth--; text[last] == ',' {
				lenientAt(last)
			}
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '/':
			if bytes.HasPrefix(text[i:], []byte("//")) {
				end = "\n"
			} else if bytes.HasPrefix(text[i:], []byte("/*")) {
				end = "*/"
			}
		}
		if end == "" {
			empty, last = false, min(i, len(text)-1)
			continue
		}
		lenientAt(i)
		if n := bytes.Index(text[i+2:], []byte(end)); n >= 0 {
			i += n + 1 + len(end)
		} else {
			return -1, empty && end == "\n"
		}
	}
	return -1, empty
}

func (d *document) syntaxProblem(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return d.at(len(bytes.TrimRight(d.text, " \t\r\n"))).Problemf("invalid JSON: it ends before a bracket or quote is closed")
	}
	at := effect.Position{File: d.name}
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &at.Line, &at.Col) // without them, the file is still named
	_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	if len(cause) > 200 {
		cause = strings.ToValidUTF8(cause[:200], "") + "…"
	}
	return at.Problemf("invalid JSON: %s", cause)
}

func (d *document) at(offset int) effect.Position {
	line, _ := slices.BinarySearch(d.lines, offset+1)
	if line > 0 {
		offset -= d.lines[line-1]
	}
	return effect.Position{File: d.name, Line: line + 1, Col: offset + 1}
}

func (d *document) position(v *hujson.Value) effect.Position { return d.at(v.StartOffset) }

// members yields an object's members, a repeated name each time.
func members(v *hujson.Value) func(func(string, *hujson.Value) bool) {
	return func(yield func(string, *hujson.Value) bool) {
		object, _ := v.Value.(*hujson.Object)
		for i := 0; object != nil && i < len(object.Members); i++ {
			name, _ := text(&object.Members[i].Name)
			if !yield(name, &object.Members[i].Value) {
				return
			}
		}
	}
}

// member returns the last member with a name, or nil.
func member(v *hujson.Value, name string) (found *hujson.Value) {
	for key, value := range members(v) {
		if key == name {
			found = value
		}
	}
	return found
}

func elements(v *hujson.Value) (list []hujson.Value, ok bool) {
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		return nil, isNull(v)
	}
	return array.Elements, true
}

func isNull(v *hujson.Value) bool { return v.Value.Kind() == 'n' }

func text(v *hujson.Value) (string, bool) {
	if v == nil || v.Value.Kind() != '"' {
		return "", false
	}
	literal := v.Value.(hujson.Literal)
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1]), true
	}
	return literal.String(), true
}

// scalar returns a string's text, or the spelling of another literal.
func scalar(v *hujson.Value) string {
	if s, ok := text(v); ok || v == nil {
		return s
	}
	literal, _ := v.Value.(hujson.Literal)
	return string(literal)
}

// ReadJSON returns a file that is as lenient as settings, or such text itself, as plain JSON.
func ReadJSON(nameOrText, label string) ([]byte, error) {
	data := []byte(nameOrText)
	if !IsInline(nameOrText) {
		var err error
		if data, err = paths.ReadFile(nameOrText, maxSize); err != nil {
			return nil, err
		}
		label = nameOrText
	}
	d, err := parseDocument(label, data)
	if err != nil {
		return nil, err
	}
	d.root.Standardize()
	return d.root.Pack(), nil
}

// ReadText returns the text of a regular file of at most 8 MiB.
func ReadText(name string) (string, error) {
	data, err := paths.ReadFile(name, maxSize)
	if err == nil {
		data, err = decode(data)
	}
	return string(data), err
}

func decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}
