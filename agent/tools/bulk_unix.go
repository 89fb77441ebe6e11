//go:build unix

package tools

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A bulkReader lists a folder and opens its files, following no link. Through
// os.Root, each file would take twice the system calls, which is most of a search's time.
type bulkReader struct{ *os.File }

func newBulkReader(dir *os.Root, at string) (bulkReader, error) {
	f, err := dir.Open(".")
	if err != nil {
		return bulkReader{}, err
	}
	defer f.Close()
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return bulkReader{}, err
	}
	return bulkReader{os.NewFile(uintptr(fd), at)}, nil
}

func (b bulkReader) list() ([]fs.DirEntry, error) { return b.ReadDir(-1) }

// open returns a regular file and its size, or nil.
func (b bulkReader) open(name string) (io.ReadCloser, int64) {
	fd, err := unix.Openat(int(b.Fd()), name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, 0
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		_ = unix.Close(fd) // nothing was written
		return nil, 0
	}
	return descriptor(fd), st.Size
}

type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
