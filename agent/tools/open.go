package tools

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// The gate judges a path with its links resolved. These functions reach that
// path and follow no link, so that one swapped in since cannot lead elsewhere.

var errChanged = errors.New("a link has appeared in the path since it was approved: make the call again")

// openDir opens a folder, and makes it and its parents if create is set.
func openDir(dir string, create bool) (*os.Root, error) {
	at, rest, _ := strings.Cut(dir, "/")
	root, err := os.OpenRoot(at + "/")
	for name := range strings.SplitSeq(rest, "/") {
		if name == "" {
			continue
		}
		if at += "/" + name; errors.Is(err, fs.ErrPermission) {
			// A folder that cannot be listed is another user's, so its links are not the agent's.
			root, err = os.OpenRoot(at)
		} else if err == nil {
			parent := root
			root, err = enter(parent, name, create)
			parent.Close()
		}
	}
	return root, err
}

func enter(parent *os.Root, name string, create bool) (*os.Root, error) {
	want, err := parent.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) && create {
		if err = parent.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			want, err = parent.Lstat(name)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case want.Mode()&fs.ModeSymlink != 0:
		return nil, errChanged
	case !want.IsDir():
		return nil, fmt.Errorf("%s is not a folder", name)
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if got, err := root.Stat("."); err != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, errChanged
	}
	return root, nil
}

// openIn opens a regular file in a folder.
func openIn(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	want, err := dir.Lstat(name)
	switch {
	case err != nil:
		return nil, nil, err
	case want.Mode()&fs.ModeSymlink != 0:
		return nil, nil, errChanged
	case want.IsDir():
		return nil, nil, errors.New("it is a folder: list it with Glob or ls")
	case !want.Mode().IsRegular():
		return nil, nil, errors.New("it is not a regular file")
	}
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	if got, err := f.Stat(); err != nil || !os.SameFile(want, got) {
		f.Close()
		return nil, nil, errChanged
	}
	return f, want, nil
}

func openFile(file string) (*os.File, fs.FileInfo, error) {
	dir, err := openDir(path.Dir(file), false)
	if err != nil {
		return nil, nil, about(file, err)
	}
	defer dir.Close()
	f, info, err := openIn(dir, path.Base(file))
	return f, info, about(file, err)
}

// maxFile bounds a file that is held in memory whole.
const maxFile = 100 << 20

func readAll(file string) ([]byte, error) {
	f, info, err := openFile(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > maxFile {
		return nil, fmt.Errorf("%s is larger than 100 MiB", file)
	}
	return io.ReadAll(io.LimitReader(f, 2*maxFile))
}

// replaceFile writes a file in one step, and keeps its permissions.
func replaceFile(file, text string) (err error) {
	defer func() { err = about(file, err) }()
	dir, err := openDir(path.Dir(file), true)
	if err != nil {
		return err
	}
	defer dir.Close()
	name, temp, perm := path.Base(file), ".callgate-"+rand.Text(), fs.FileMode(0o666)
	old, statErr := dir.Lstat(name)
	switch {
	case statErr != nil:
	case old.Mode()&fs.ModeSymlink != 0:
		return errChanged
	case !old.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case old.Mode()&0o222 == 0:
		return errors.New("it is read-only")
	default:
		perm = old.Mode().Perm()
	}
	f, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if statErr == nil { // the umask must not narrow it, and a crash must not leave it empty
		err = errors.Join(err, f.Chmod(perm), f.Sync())
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = dir.Rename(temp, name)
	}
	if err != nil {
		_ = dir.Remove(temp) // the first error is the one to report
	}
	return err
}

// about names the whole path in an error.
func about(file string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", file, err)
}
