package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheREADMEShowsWhatItPrints(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	if readme, err := os.ReadFile("../../README.md"); err != nil || !strings.Contains(string(readme), out.String()) {
		t.Errorf("the README does not show this (%v):\n%s", err, &out)
	}
}
