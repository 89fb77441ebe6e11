package wire_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/internal/wire"
)

// FuzzServe checks that whatever the host sends, the session ends, speaks only JSON lines, and makes no denied call.
func FuzzServe(f *testing.F) {
	const user = `{"type":"user","message":{"content":"Go on."}}` + "\n"
	request := func(body string) string {
		return `{"type":"control_request","request_id":"r","request":{"subtype":` + body + "}}\n"
	}
	f.Add(user + `{"type":"control_response","response":{"subtype":"success","request_id":"callgate_1","response":{"behavior":"allow"}}}`)
	f.Add(request(`"initialize","hooks":{"PreToolUse":[{"matcher":"Write","hookCallbackIds":["a"],"timeout":1}]},"systemPrompt":["a"]`) + user + request(`"interrupt"`))
	f.Add(request(`"initialize","agents":{"a":{"description":"b","prompt":"c","tools":["Read"]}},"sdkMcpServers":["db"]`) + user)
	f.Add(request(`"initialize"`) + request(`"set_permission_mode","mode":"acceptEdits"`) + `{"type":"user","message":{"content":[{"type":"text","text":"a"}]}}`)
	fix := fixture.New(f)
	f.Fuzz(func(t *testing.T, input string) {
		write := func(name string) agenttest.Turn {
			return agenttest.Use("Write", callgate.Input{"file_path": name, "content": "x"})
		}
		opts := agent.Options{Options: fix.Options(callgate.Options{NoSettingsFiles: true, DisallowedTools: []string{"Edit(denied)"}}),
			Tools: []string{"Write"}, Provider: agenttest.Script(write("denied"), write("asked"))}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var out bytes.Buffer
		_, _ = wire.Serve(ctx, strings.NewReader(input), &out, wire.Launch{Options: opts, HostAnswers: true, Warn: func([]string) {}}) // an error is a fair end
		if _, err := os.Stat(fix.Path("denied")); err == nil || ctx.Err() != nil {
			t.Fatal("the denied file is written, or the session does not end")
		}
		for line := range bytes.Lines(out.Bytes()) {
			if !json.Valid(line) {
				t.Errorf("%q", line)
			}
		}
	})
}
