//go:build !windows

package audit

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// openAppend returns the file locked, until it is closed. The lock keeps a write
// in progress from looking like half a line. Appending is safe without it, so a
// stopped process that holds it is not waited for long.
func openAppend(name string) (*os.File, error) {
	fd, err := syscall.Open(name, syscall.O_RDWR|syscall.O_APPEND|syscall.O_CREAT|syscall.O_CLOEXEC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	for tries := 0; tries < 2000 && errors.Is(syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK); tries++ {
		time.Sleep(200 * time.Microsecond)
	}
	return os.NewFile(uintptr(fd), name), nil
}
