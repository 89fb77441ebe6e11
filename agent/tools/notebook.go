package tools

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/callgate/callgate"
)

// editNotebook returns a notebook with one cell changed, laid out as Jupyter saves it.
func editNotebook(text string, in callgate.Input) (string, error) {
	var book callgate.Input
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&book); err != nil {
		return "", fmt.Errorf("it is not a notebook: %w", err)
	}
	cells, ok := book["cells"].([]any)
	if !ok {
		return "", errors.New("it is not a notebook: it has no cells")
	}
	mode, kind, id := cmp.Or(in.String("edit_mode"), "replace"), in.String("cell_type"), in.String("cell_id")
	at := findCell(cells, id)
	switch {
	case mode != "delete" && in["new_source"] == nil:
		return "", require(in, "new_source")
	case kind != "" && kind != "code" && kind != "markdown":
		return "", errors.New(`cell_type must be "code" or "markdown"`)
	case at < 0 && (id != "" || mode != "insert"):
		return "", fmt.Errorf("there is no cell %q", id)
	case mode == "delete":
		cells = slices.Delete(cells, at, at+1)
	case mode == "insert":
		cell := map[string]any{"metadata": map[string]any{}}
		if number(book, "nbformat", 0) > 4 || number(book, "nbformat_minor", 0) >= 5 { // earlier formats have no ids
			cell["id"] = strings.ToLower(rand.Text()[:8])
		}
		cells = slices.Insert(cells, at+1, any(fill(cell, cmp.Or(kind, "code"), in.String("new_source"))))
	case mode == "replace":
		cell := cells[at].(map[string]any)
		fill(cell, cmp.Or(kind, callgate.Input(cell).String("cell_type")), in.String("new_source"))
	default:
		return "", errors.New(`edit_mode must be "replace", "insert" or "delete"`)
	}
	book["cells"] = cells
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", " ")
	err := enc.Encode(book)
	return b.String(), err
}

func findCell(cells []any, id string) int {
	byIndex := -1
	for i, value := range cells {
		if cell, ok := value.(map[string]any); ok && cell["id"] == id {
			return i
		} else if ok && strings.TrimPrefix(id, "cell-") == strconv.Itoa(i) {
			byIndex = i
		}
	}
	return byIndex
}

// fill gives a cell new source, which voids its outputs.
func fill(cell map[string]any, kind, source string) map[string]any {
	cell["cell_type"], cell["source"] = kind, slices.AppendSeq([]string{}, strings.Lines(source))
	delete(cell, "outputs")
	delete(cell, "execution_count")
	if kind == "code" {
		cell["outputs"], cell["execution_count"] = []string{}, nil
	}
	return cell
}
