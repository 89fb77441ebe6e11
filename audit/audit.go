// Package audit keeps the log of decisions on disk, and reads it back.
//
// The log is JSON lines in one file for each day. A gate writes to it, or to
// any other [slog.Handler], through its Log option.
package audit

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/callgate/callgate/internal/settings"
)

// DefaultDir returns the user's log folder: callgate/log in $XDG_STATE_HOME or ~/.local/state.
func DefaultDir() (string, error) {
	home, err := os.UserHomeDir()
	state := settings.Locate("/", filepath.ToSlash(home), os.Getenv).State
	if state == "" {
		return "", err
	}
	return filepath.Join(state, "log"), nil
}

// NewHandler returns a handler that appends to the log in a folder, which it
// makes if need be. Its records name host as the program that the agent ran in.
// Any number of processes may write at once.
func NewHandler(dir, host string) slog.Handler {
	return slog.NewJSONHandler(folder(dir), nil).WithAttrs([]slog.Attr{slog.String("host", host)})
}

// Writable returns the error that writing to the log in a folder would meet.
func Writable(dir string) error {
	f, err := folder(dir).open()
	if err != nil {
		return err
	}
	return f.Close()
}

// A folder takes one record in each Write.
type folder string

// open opens today's file anew each time, so that deleting old files, or all of them, is safe.
func (dir folder) open() (*os.File, error) {
	if dir == "" {
		return nil, errors.New("there is no home folder to keep it in")
	}
	name := filepath.Join(string(dir), time.Now().UTC().Format(time.DateOnly)+".jsonl")
	f, err := openAppend(name)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(string(dir), 0o700); err == nil {
			f, err = openAppend(name)
		}
	}
	return f, err
}

func (dir folder) Write(line []byte) (int, error) {
	f, err := dir.open()
	if err != nil {
		return 0, err
	}
	// A writer that died, or a full disk, may have left half a line.
	record, last := line, []byte{'\n'}
	if info, err := f.Stat(); err == nil && info.Size() > 0 {
		_, _ = f.ReadAt(last, info.Size()-1) // if it cannot be read, it is taken to be whole
	}
	if last[0] != '\n' {
		record = append([]byte{'\n'}, line...)
	}
	_, err = f.Write(record)
	return len(line), errors.Join(err, f.Close())
}
