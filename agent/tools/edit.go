package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/model"
)

var (
	writeTool = changer("Write", "Creates a file, with its folders, or replaces all of one. To change part of a file, use Edit.",
		"file_path string The file's path", "content string The whole text")
	editTool = changer("Edit", "Replaces text in a file. old_string must be there exactly, and only once unless replace_all is set.",
		"file_path string The file's path", "old_string string", "new_string string", "replace_all? boolean")
	multiEditTool = changer("MultiEdit", "Makes several edits to one file, in order: all of them, or none.",
		"file_path string The file's path", "edits "+arrayOf("old_string string", "new_string string", "replace_all? boolean"))
	notebookTool = changer("NotebookEdit", "Replaces, inserts or deletes a cell of a Jupyter notebook. A new cell goes after cell_id, or first if there is none.",
		"notebook_path string The notebook's path", "new_source string", "cell_id? string The cell's id, or cell-N for the one at index N",
		`cell_type? {"type":"string","enum":["code","markdown"]}`, `edit_mode? {"type":"string","enum":["replace","insert","delete"]}`)
)

func changer(name, description string, fields ...string) Tool {
	return Tool{Name: name, Description: description, Schema: Schema(fields...), Run: func(_ context.Context, use Use) (model.Content, error) {
		_, after, err := change(name, use.Input, use.Path, name != "Write")
		if err == nil {
			err = replaceFile(use.Path, after)
		}
		return text("The file is written.", err)
	}}
}

// Preview returns a file's text before and after a call of Write, Edit,
// MultiEdit or NotebookEdit, and changes nothing. file is the decision's Path.
func Preview(tool string, in callgate.Input, file string) (before, after string, err error) {
	return change(tool, in, file, true)
}

func change(tool string, in callgate.Input, file string, read bool) (before, after string, err error) {
	if read {
		data, err := readAll(file)
		creates := tool == "Write" || tool == "MultiEdit" || tool == "Edit" && in["old_string"] == ""
		if err != nil && (!creates || !errors.Is(err, fs.ErrNotExist)) {
			return "", "", err
		}
		before = string(data)
	}
	switch tool {
	case "Write":
		after, err = in.String("content"), require(in, "content")
	case "Edit":
		after, err = edit(before, in)
	case "MultiEdit":
		after, err = editAll(before, objects(in["edits"]))
	case "NotebookEdit":
		after, err = editNotebook(before, in)
	default:
		err = fmt.Errorf("%s changes no file", tool)
	}
	return before, after, err
}

func edit(text string, in callgate.Input) (string, error) {
	if err := require(in, "old_string", "new_string"); err != nil {
		return "", err
	}
	old, with := in.String("old_string"), in.String("new_string")
	// Read shows no carriage returns, so the model writes none.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && !strings.Contains(old+with, "\r") && (crlf == strings.Count(text, "\n") || !strings.Contains(text, old)) {
		old, with = strings.ReplaceAll(old, "\n", "\r\n"), strings.ReplaceAll(with, "\n", "\r\n")
	}
	switch count := strings.Count(text, old); {
	case old == with:
		return "", errors.New("old_string and new_string are the same")
	case old == "" && text != "":
		return "", errors.New("old_string is empty, but the file is not")
	case count == 0:
		return "", errors.New("old_string is not in the file: read the file again")
	case count > 1 && in["replace_all"] != true:
		return "", fmt.Errorf("old_string is in the file %d times: give more of the text around it, or set replace_all", count)
	case len(text)+count*(len(with)-len(old)) > maxFile:
		return "", errors.New("the file would be larger than 100 MiB")
	}
	return strings.ReplaceAll(text, old, with), nil
}

func editAll(text string, edits []callgate.Input) (_ string, err error) {
	if len(edits) == 0 {
		return "", errors.New(`the field "edits" is required, as a list of objects`)
	}
	for i, in := range edits {
		if text, err = edit(text, in); err != nil {
			return "", fmt.Errorf("edit %d: %w; nothing was changed", i+1, err)
		}
	}
	return text, nil
}
