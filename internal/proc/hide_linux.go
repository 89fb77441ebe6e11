package proc

import "syscall"

// HideEnvironment keeps the user's other processes from reading this one's environment and memory under /proc.
func HideEnvironment() {
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0) // where it is barred, nothing else would do
}
