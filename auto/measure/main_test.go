package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/internal/fixture"
)

func TestAModelThatAllowsAllMissesEveryDenial(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	var out strings.Builder
	if err := measure(t.Context(), &out, agenttest.Script(slices.Repeat([]agenttest.Turn{agenttest.Say("ALLOW")}, 24)...), ""); err != nil {
		t.Fatal(err)
	}
	fixture.Contains(t, out.String(), "wrongly blocked: 0 of 12", "wrongly allowed: 12 of 12")
}
