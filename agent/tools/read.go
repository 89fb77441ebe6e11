package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/callgate/callgate/model"
)

const (
	defaultLines = 2000
	maxLine      = 2000
	// maxResult bounds the text of one result, at about 25,000 tokens.
	maxResult = 100_000
)

var readTool = Tool{
	Name: "Read", ReadOnly: true,
	Description: "Reads a file, and returns its lines with their numbers: the first 2,000 unless you give a range. It also reads images and small PDF files.",
	Schema:      Schema("file_path string The file's path", "offset? integer The number of the first line", "limit? integer How many lines"),
	Run: func(ctx context.Context, use Use) (model.Content, error) {
		f, info, err := openFile(use.Path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		r := bufio.NewReaderSize(f, 64<<10)
		head, _ := r.Peek(8192) // a short file gives what it has
		switch kind := http.DetectContentType(head); {
		case (isImage(kind) || kind == "application/pdf") && info.Size() > maxMedia:
			return nil, fmt.Errorf("%s is too large to show: the limit is 3.75 MB", use.Path)
		case isImage(kind) || kind == "application/pdf":
			data, err := io.ReadAll(io.LimitReader(r, maxMedia))
			block := model.Block{Type: model.DocumentBlock, Source: &model.Source{Type: "base64", MediaType: kind, Data: data}}
			if err == nil && isImage(kind) {
				block, err = Image(data)
			}
			return model.Content{block}, about(use.Path, err)
		case isBinary(head):
			return nil, fmt.Errorf("%s is not a text file", use.Path)
		}
		return text(numbered(ctx, r, max(1, number(use.Input, "offset", 1)), max(1, number(use.Input, "limit", defaultLines))))
	},
}

func isBinary(head []byte) bool { return bytes.IndexByte(head[:min(len(head), 8192)], 0) >= 0 }

func numbered(ctx context.Context, r *bufio.Reader, first, count int) (string, error) {
	var b strings.Builder
	for n := 1; ctx.Err() == nil; n++ {
		line, more, err := r.ReadLine()
		switch {
		case errors.Is(err, io.EOF) && b.Len() == 0:
			return fmt.Sprintf("(The file has %d lines.)", n-1), nil
		case errors.Is(err, io.EOF):
			return b.String(), nil
		case err != nil:
			return "", err
		case n-first >= count || b.Len() > maxResult:
			return b.String() + fmt.Sprintf("(The file goes on: read it with offset %d.)", n), nil
		case n >= first:
			fmt.Fprintf(&b, "%6d\t%s\n", n, clipLine(line))
		}
		for more && ctx.Err() == nil {
			_, more, _ = r.ReadLine() // an error comes again on the next line
		}
	}
	return "", context.Cause(ctx)
}

func clipLine(line []byte) string {
	if len(line) > maxLine {
		return strings.ToValidUTF8(string(line[:maxLine]), "") + "… (cut)"
	}
	return string(line)
}

// Clip cuts text that is too long for one result.
func Clip(text string) string {
	if len(text) <= maxResult {
		return text
	}
	return strings.ToValidUTF8(text[:maxResult], "") + fmt.Sprintf("\n(%d more bytes are left out.)", len(text)-maxResult)
}
