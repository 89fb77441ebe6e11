package settings

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

const lockWait = 30 * time.Second

// Save applies edits to a JSON file as it is now, under a lock, and replaces it
// in one step. A file that does not parse is left alone. A new file gets perm.
func Save(name string, perm fs.FileMode, edit func(*Editor)) error {
	// A link, as to a folder of dotfiles, must stay one.
	target, err := new(paths.Resolver).Resolve(name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := os.MkdirAll(path.Dir(target), perm|perm&0o444>>2); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := lockFor(target)
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("%s: cannot lock it: %w", name, err)
	}
	defer lock.Close()

	old, err := paths.ReadFile(target, maxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !utf8.Valid(old) {
		return effect.Position{File: name}.Problemf("it is not UTF-8, so it is left as it is")
	}
	doc, err := parseDocument(name, old)
	if err != nil {
		return err
	}
	e := &Editor{doc: doc}
	if edit(e); e.err != nil || e.doc == doc {
		return e.err
	}
	bom := old[:len(old)-len(bytes.TrimPrefix(old, []byte("\uFEFF")))]
	return replace(target, slices.Concat(bom, e.doc.text), perm)
}
