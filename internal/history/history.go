// Package history reads past calls, from callgate's log and from Claude Code's
// transcripts, and decides them again.
package history

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// A Past is a call that was made.
type Past struct {
	callgate.Call
	Time time.Time
	// Project is the working directory of its session.
	Project string
	Mode    callgate.Mode
	// Verdict is the policy's at the time: a question counts as ask, whoever
	// answered it. It is empty where that is not known, as for a transcript.
	Verdict callgate.Behavior
	// Refused is set if it was not run, and Declined if a person or their callback said no.
	Refused, Declined bool
}

// Sources says where to look.
type Sources struct {
	// Log is the folder of the log, and Transcripts is ~/.claude/projects.
	Log, Transcripts string
	// Files, if there are any, are read in place of both. Each may be of either kind, or a folder.
	Files []string
	Since time.Time
	// Within, if set, leaves out projects that are not in this folder.
	Within string
}

// Calls yields each call once, or an error for what cannot be read.
func (s Sources) Calls(ctx context.Context) iter.Seq2[Past, error] {
	return func(yield func(Past, error) bool) {
		// The hook logs what the host also transcribes, and a resumed session repeats its past.
		seen := map[string]bool{}
		keep := func(p Past, err error, logged bool) bool {
			if err == nil && (p.Time.Before(s.Since) || s.Within != "" && !paths.Within(s.Within, p.Project) || !logged && seen[p.ID]) {
				return true
			}
			seen[p.ID] = p.ID != ""
			return yield(p, err) && ctx.Err() == nil
		}
		roots := s.Files
		if len(roots) == 0 {
			roots = []string{s.Log, s.Transcripts}
		}
		for _, root := range roots {
			if !s.walk(root, keep) {
				return
			}
		}
	}
}

func (s Sources) walk(root string, keep func(Past, error, bool) bool) (more bool) {
	if paths.IsDir(root) {
		root += "/" // it may be a link
	}
	more = true
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error { // the callback reports its own errors
		switch {
		case err != nil && (len(s.Files) > 0 || !os.IsNotExist(err)):
			more = keep(Past{}, err, true)
		case err == nil && !entry.IsDir() && (name == root || strings.HasSuffix(name, ".jsonl")):
			if info, err := entry.Info(); err != nil || !info.ModTime().Before(s.Since) {
				more = readFile(name, keep)
			}
		}
		if !more {
			return fs.SkipAll
		}
		return nil
	})
	return more
}

func readFile(name string, keep func(Past, error, bool) bool) bool {
	f, err := os.Open(name)
	if err != nil {
		return keep(Past{}, err, true)
	}
	defer f.Close()
	r := bufio.NewReaderSize(f, 256<<10)
	if head, _ := r.Peek(4096); !bytes.Contains(head, []byte(`"msg":"decision"`)) {
		for _, p := range transcript(r) {
			if !keep(p, nil, false) {
				return false
			}
		}
		return true
	}
	for record, err := range audit.Read(r, name) {
		if !keep(fromRecord(record), err, true) {
			return false
		}
	}
	return true
}

func fromRecord(r *audit.Record) Past {
	if r == nil {
		return Past{}
	}
	p := Past{Call: r.Call(), Time: r.Time, Project: r.Dir, Mode: r.Mode, Verdict: r.Verdict, Refused: r.Verdict == callgate.Deny}
	switch r.By {
	case "person", "nobody", "classifier":
		p.Verdict, p.Declined = callgate.Ask, p.Refused && r.By != "nobody"
	case "callback", "hook", "error": // the rules' own verdict is not on record
		p.Verdict, p.Declined = "", p.Refused
	}
	if r.Rewrite != nil && p.Verdict != "" {
		p.Input = r.Rewrite
	}
	return p
}

// A line is what is needed of a transcript's, whose format is not stable: what is not understood is passed over.
type line struct {
	Timestamp           time.Time
	Cwd, PermissionMode string
	Message             struct {
		Content []struct {
			Type, ID, Name string
			Input          effect.Input
			ToolUseID      string `json:"tool_use_id"`
			IsError        bool   `json:"is_error"`
			Content        json.RawMessage
		}
	}
}

func transcript(r *bufio.Reader) (calls []Past) {
	project, mode, index := "", callgate.Default, map[string]int{}
	for {
		data, err := r.ReadBytes('\n')
		if project == "" || bytes.Contains(data, []byte(`"tool_use"`)) || bytes.Contains(data, []byte(`"is_error"`)) || bytes.Contains(data, []byte(`"permissionMode"`)) {
			var l line
			_ = json.Unmarshal(data, &l) // a field of another type is left empty
			if project == "" {
				project = l.Cwd
			}
			if m, err := effect.ParseMode(l.PermissionMode); err == nil {
				mode = m
			}
			for _, block := range l.Message.Content {
				if i, ok := index[block.ToolUseID]; ok && block.IsError {
					text := string(block.Content[:min(len(block.Content), 500)])
					calls[i].Declined = strings.Contains(text, "user doesn't want to")
					calls[i].Refused = calls[i].Declined || strings.Contains(text, "ermission") && !strings.Contains(text, "Exit code")
				} else if block.Type == "tool_use" {
					index[block.ID] = len(calls)
					calls = append(calls, Past{Call: callgate.Call{Tool: block.Name, Input: block.Input, ID: block.ID, Dir: l.Cwd}, Time: l.Timestamp, Project: project, Mode: mode})
				}
			}
		}
		if err != nil {
			return calls
		}
	}
}

// A Judge decides past calls by one policy, each in its own project and mode. It runs no hook.
type Judge struct {
	// Options are the policy. A mode in them replaces each call's own.
	Options callgate.Options

	gates map[string]*callgate.Gate
}

// Check returns the verdict that a past call would get now.
func (j *Judge) Check(ctx context.Context, p Past) (callgate.Decision, error) {
	opts := j.Options
	if opts.Dir, opts.NoCommandHooks = p.Project, true; opts.PermissionMode == "" {
		opts.PermissionMode, opts.DisposableEnvironment = p.Mode, true
	}
	key := string(opts.PermissionMode) + " " + opts.Dir
	if j.gates[key] == nil {
		gate, err := callgate.New(opts)
		if err != nil {
			return callgate.Decision{}, err
		}
		if j.gates == nil {
			j.gates = map[string]*callgate.Gate{}
		}
		j.gates[key] = gate
	}
	return j.gates[key].Check(ctx, p.Call), nil
}
