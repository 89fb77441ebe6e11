package hooks

import "os/exec"

const systemShell = "sh"

func isolate(*exec.Cmd) {}
