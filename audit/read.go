package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/callgate/callgate/effect"
)

// A Record is one decision. docs/log.md explains its fields.
type Record struct {
	Version   int         `json:"v"`
	Time      time.Time   `json:"time"`
	Host      string      `json:"host"`
	Run       string      `json:"run"`
	AgentID   string      `json:"agent_id"`
	AgentType string      `json:"agent_type"`
	Dir       string      `json:"dir"`
	Cwd       string      `json:"cwd"`
	Mode      effect.Mode `json:"mode"`

	ID       string       `json:"id"`
	Tool     string       `json:"tool"`
	Input    effect.Input `json:"input"`
	Rewrite  effect.Input `json:"rewrite"`
	ReadOnly bool         `json:"read_only"`

	Verdict effect.Behavior `json:"verdict"`
	Step    string          `json:"step"`
	By      string          `json:"by"`
	Reason  string          `json:"reason"`
	Rule    string          `json:"rule"`
	Source  effect.Source   `json:"source"`
	At      string          `json:"at"`

	// Line is the record as it is stored. It is valid until the next one is read.
	Line []byte `json:"-"`
}

// Call returns the call, as far as the record keeps it.
func (r *Record) Call() effect.Call {
	return effect.Call{Tool: r.Tool, Input: r.Input, ID: r.ID, Dir: r.Cwd, ReadOnly: r.ReadOnly}
}

// ErrDamaged is the error for a line that is no record. Reading goes on after it.
var ErrDamaged = errors.New("this line is not a record that this version of callgate can read")

// A Reader reads the log in a folder, oldest first, in constant memory.
type Reader struct {
	Dir string
	// Since leaves out older records.
	Since time.Time
	// Follow waits for further records, until the context ends.
	Follow bool
}

// Records yields each record, or an error for what cannot be read.
func (r Reader) Records(ctx context.Context) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for after := r.Since.UTC().AddDate(0, 0, -1).Format(time.DateOnly) + ".jsonl"; ctx.Err() == nil; {
			name, err := r.next(after)
			switch {
			case err != nil:
				yield(nil, err)
				return
			case name != "":
				if after = name; !r.file(ctx, name, yield) {
					return
				}
			case !r.wait(ctx):
				return
			}
		}
	}
}

// next returns the first day's file after the given one, or "".
func (r Reader) next(after string) (string, error) {
	entries, err := os.ReadDir(r.Dir)
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() > after && strings.HasSuffix(e.Name(), ".jsonl") }); i >= 0 {
		return entries[i].Name(), nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return "", err
}

func (r Reader) wait(ctx context.Context) bool {
	if r.Follow {
		select {
		case <-time.After(200 * time.Millisecond):
			return true
		case <-ctx.Done():
		}
	}
	return false
}

func (r Reader) file(ctx context.Context, name string, yield func(*Record, error) bool) bool {
	f, err := os.Open(filepath.Join(r.Dir, name))
	if err != nil {
		return yield(nil, err)
	}
	defer f.Close()
	closed := false // set once a later day has begun, after which the file is read to its end once more
	more := func() bool {
		wasClosed := closed
		later, _ := r.next(name) // an error comes again in the caller
		closed = later != ""
		return !wasClosed && r.wait(ctx)
	}
	for record, err := range Read(tail{f, more}, f.Name()) {
		if (err != nil || !record.Time.Before(r.Since)) && !yield(record, err) {
			return false
		}
	}
	return true
}

// A tail reads past the end of a file for as long as more says to.
type tail struct {
	io.Reader
	more func() bool
}

func (t tail) Read(p []byte) (int, error) {
	for {
		if n, err := t.Reader.Read(p); n > 0 || !errors.Is(err, io.EOF) || !t.more() {
			return n, err
		}
	}
}

// maxLine is far above the longest record.
const maxLine = 256 << 20

// Read yields the records of one file of the log. name is for its errors.
func Read(r io.Reader, name string) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(make([]byte, 256<<10), maxLine)
		for n := 1; lines.Scan(); n++ {
			record := &Record{Line: lines.Bytes()}
			var err error
			if len(bytes.TrimSpace(record.Line)) == 0 {
				continue
			} else if json.Unmarshal(record.Line, record) != nil || record.Version != 1 {
				record, err = nil, fmt.Errorf("%s:%d: %w", name, n, ErrDamaged)
			}
			if !yield(record, err) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, fmt.Errorf("%s: %w", name, err))
		}
	}
}
