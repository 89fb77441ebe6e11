// Callgate-hook answers the pre-tool hook of Claude Code, Codex CLI or Gemini CLI.
//
// It starts once for every call, so it links no SDK, HTTP client or terminal library.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/internal/host"
	"github.com/callgate/callgate/internal/version"
)

const usage = `Usage: callgate-hook [--host claude|codex|gemini] [--approve] [--settings FILE] [--no-log]

Reads an agent's pre-tool payload on standard input, and answers by your settings.
Set it up with: callgate hook install`

const maxPayload = 64 << 20

// managedDir is set only by tests, which must not read the machine's own managed settings.
var managedDir string

// main always exits 0 with an answer: a host runs the call when its hook fails.
func main() {
	h, err := configure(os.Args[1:])
	var payload []byte
	if err == nil {
		if payload, err = io.ReadAll(io.LimitReader(os.Stdin, maxPayload+1)); len(payload) > maxPayload {
			err = errors.New("the payload is larger than 64 MiB")
		}
	}
	var reply string
	switch {
	case errors.Is(err, errHelp):
		reply = usage
	case errors.Is(err, errVersion):
		reply = "callgate-hook " + version.String()
	case err != nil:
		reply = h.Refuse(err)
	default:
		reply = h.Answer(context.Background(), payload)
	}
	if reply != "" {
		_, _ = os.Stdout.WriteString(reply + "\n") // there is nobody else to tell
	}
}

var errHelp, errVersion = errors.New("help"), errors.New("version")

// configure reads all the arguments even after an error, as the answer must be in the right dialect.
func configure(args []string) (h host.Hook, err error) {
	h.Host, h.Options.ManagedDir = host.Claude, managedDir
	logs := true
	for len(args) > 0 {
		flag, value, attached := strings.Cut(args[0], "=")
		if args = args[1:]; !attached && (flag == "--host" || flag == "--settings") && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		switch {
		case flag == "--host":
			var hostErr error
			if h.Host, hostErr = host.Parse(value); hostErr != nil {
				h.Host, err = host.Codex, hostErr // whose denial Claude Code understands too
			}
		case flag == "--settings" && value != "":
			h.Options.Settings = value
		case flag == "--approve" && !attached:
			h.Approve = true
		case flag == "--no-log" && !attached:
			logs = false
		case flag == "--help" || flag == "-h":
			return h, errHelp
		case flag == "--version":
			return h, errVersion
		default:
			err = fmt.Errorf("callgate-hook does not take %q", flag)
		}
	}
	if dir, _ := audit.DefaultDir(); logs { // with no folder, writing fails and the user is told
		h.Options.Log = audit.NewHandler(dir, string(h.Host))
	}
	return h, err
}
