// Bench times callgate beside its peers, and prints the tables of docs/benchmarks.md.
// It is a module of its own, so that callgate does not depend on the peers.
//
//	go run -C bench . [-commands FILE] [-cpuprofile FILE] [SECTION...]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"slices"
)

var commandsFile = flag.String("commands", "", `a file of {"command": …} lines to decide, in place of the conformance cases`)

func main() {
	profile := flag.String("cpuprofile", "", "write a profile to this file")
	flag.Parse()
	log.SetFlags(0)
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	root := must(os.MkdirTemp("", "callgate-bench"))
	defer os.RemoveAll(root)
	for _, section := range []struct {
		name string
		run  func(*stage)
	}{{"engines", engines}, {"load", load}, {"parallel", parallel}, {"paths", pathRules}, {"commands", commands}, {"hooks", hooks},
		{"subcommands", subcommands}, {"searches", searches}, {"grep", grep}, {"agents", agents}} {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), section.name) {
			fmt.Printf("\n## %s\n\n", section.name)
			section.run(newStage(root, section.name))
		}
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// expect stops the run at a wrong answer, whose time would mean nothing.
func expect[T comparable](got, want T) {
	if got != want {
		log.Panicf("got %v, want %v", got, want)
	}
}
