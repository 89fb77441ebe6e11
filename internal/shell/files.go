package shell

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

const (
	copyOptions     = "-f|--force -i|--interactive -n|--no-clobber -v|--verbose -u|--update=? -t|--target-directory= -T|--no-target-directory "
	compressOptions = "-c|--stdout|--to-stdout:only-harmless -t|--test:only-harmless -l|--list:only-harmless -d|--decompress -f|--force -k|--keep " +
		"-q|--quiet -v|--verbose -r|--recursive:tree -T= [nNz]"
)

var fileRows = []row{
	{"ls,dir,vdir,gls", harmless, "[aAbBcCdDeFfgGhHiklmnNoOpqQrRsStuUvxXZ1@] -L|--dereference:follow -I|--ignore= -T -w|--width= --all --almost-all --recursive --reverse " +
		"--human-readable --directory --classify=? --color=? --sort= --time= --time-style= --full-time --format= --hide= --group-directories-first --inode --size",
		"list*.", (*call).ls},
	{"tree", harmless, "[adfiqNQpugshDFvtcUrCnAJX] -l:tree:follow -L= -I= -P= -o=write --dirsfirst --noreport --prune --gitignore --charset= --filelimit= --du --matchdirs", "list*.", nil},
	{"du", harmless, "[abchkmsxSgHP0] -L:tree:follow -d|--max-depth= -B|--block-size= -t|--threshold= --exclude= --apparent-size --summarize --human-readable --total --time=? --inodes", "list*.", nil},
	{"df", harmless, "[ahHiklmgPT] -t|--type= -x|--exclude-type= --total --output=? --human-readable", "text*", nil},
	{"stat", harmless, "[Lltxsrnq] -f -c|--format= --printf= --terse --dereference", "list*", nil},
	{"file", harmless, "[bhiLIknNprsz0] --brief --mime --mime-type --mime-encoding --dereference", "read*", nil},
	{"readlink,realpath", harmless, "-f|--canonicalize [emnqsvzLP] --relative-to= --relative-base=", "list*", (*call).realPath},
	{"basename,dirname", harmless, "[az] -s|--suffix=", "text*", (*call).pathPart},

	{"mkdir", edits, "-p|--parents -v|--verbose -m|--mode=", "write* @silent", nil},
	{"touch", edits, "[acm] --no-create -d|--date= -t= -r|--reference=list", "write* @silent", nil},
	{"rm,grm", edits, "-r|-R|--recursive:tree -f|--force -v|--verbose -d|--dir [iI] --interactive=? --one-file-system --preserve-root=? --no-preserve-root:changes", "remove*", (*call).rm},
	{"rmdir", edits, "-p|--parents -v|--verbose --ignore-fail-on-non-empty", "remove*", nil},
	{"unlink", harmless, "", "remove @wraps", (*call).unlink},
	{"rimraf,trash,trash-put,del-cli", changes, "", "remove*", (*call).removeTrees},
	{"shred", changes, "[fuvxz] -n= -s= --remove=?", "write*", nil},
	{"truncate", changes, "-c|--no-create -s|--size= -r|--reference=list", "write*", nil},
	{"mkfifo,mknod", changes, "-m=", "write text*", nil},
	{"mktemp", changes, "-d|--directory -q|--quiet -u -t -p= --tmpdir=? --suffix=", "text", (*call).makeTemp},
	{"cp,gcp", edits, copyOptions + "-r|-R|--recursive:tree -a|--archive:tree -L|--dereference:follow [dHPpxc] --preserve=? --no-preserve= --reflink=? " +
		"--parents:changes -l|--link:changes -s|--symbolic-link:changes", "read*", (*call).transfer},
	{"mv,gmv", edits, copyOptions, "remove*", (*call).transfer},
	{"ln", changes, copyOptions + "-s|--symbolic -r|--relative [hFLP]", "read*", (*call).transfer},
	{"link", changes, "", "read write", nil},
	{"install", changes, copyOptions + "-d|--directory [DpsCc] -m|--mode= -o|--owner= -g|--group=", "read*", (*call).transfer},
	{"rsync", changes, "-r|--recursive:tree -a|--archive:tree -L|--copy-links:follow [vzhPuqlptgoDncHAXRi] -e|--rsh=code --exclude= --include= -f|--filter= " +
		"--delete --progress --dry-run --files-from=read --exclude-from=read --remove-source-files", "read*", (*call).transfer},
	{"scp", changes, "-r:tree:follow [pqvC346O] -i= -P= -o= -F=names -J= -l=", "read*", (*call).transfer},
	{"chmod,chown,chgrp", changes, "-R|--recursive:tree [cfvhHLP] --reference=list:first", "text write*", (*call).chmod},
	{"chattr,setfacl,xattr", changes, "-R:tree", "mention*", nil},
	{"dd", changes, "", "text* @raw", (*call).dd},
	{"patch", changes, "[bcEflNnRstuv] -p|--strip= -F|--fuzz= -d|--directory=enter -i|--input=read -o|--output=write --dry-run --forward", "edit read", (*call).patch},
	{"apply_patch,applypatch", changes, "", "text @raw", (*call).applyPatch},
	{"split,csplit", changes, "[dux] -a= -b= -C= -l= -n= --filter=code", "read makes*", nil},
	{"vi,vim,nvim,nano,emacs,ed,ex", changes, "[esnuR] -c=inline", "edit*", nil},

	{"tar,gtar,bsdtar", changes, "-t|--list:only-harmless -c|--create -x|--extract|--get -r|--append -u|--update -f|--file= -C|--directory= " +
		"-z|--gzip|--gunzip -j|--bzip2 -J|--xz -a|--auto-compress --zstd -v|--verbose -h|--dereference:follow [kmpPO] --exclude= --exclude-vcs --wildcards " +
		"--strip-components= -T|--files-from=read -X|--exclude-from=read --remove-files --no-recursion " +
		"-I|--use-compress-program=code:changes --to-command=code:changes --checkpoint-action=:changes", "text* @oldstyle", (*call).tar},
	{"zip", changes, "-r|--recurse-paths:tree -R:tree -y|--symlinks -m|--move [qvjuXeD0123456789] -P= -x|--exclude:ends", "write read*", (*call).zip},
	{"unzip", changes, "[lvtpZ]:only-harmless [qonjaC] -d= -P= -x", "read text*", (*call).unzip},
	{"zipinfo", harmless, "[12hlmstv]", "read text*", nil},
	{"7z,7za,7zr a,u", changes, "", "write search*", nil},
	{"gzip,gunzip,bzip2,bunzip2,xz,unxz,zstd,unzstd,lz4,pigz", changes, compressOptions, "read* @numeric", (*call).compress},
	{"zcat,bzcat,xzcat,zstdcat,gzcat", harmless, "[fq]", "read*", nil},
}

func (c *call) ls() {
	if c.has("-R", "--recursive") {
		c.marks |= tree
	}
	c.useOperands()
	plain := !slices.ContainsFunc(c.given, func(g given) bool { return !listed("-1 -t -r -S -d", g.name) })
	if c.out != nil && plain && (c.has("-d") || !slices.ContainsFunc(c.operands, func(p string) bool { return !effect.Known(p) || paths.IsDir(locate(c.dir, p)) })) {
		c.printSome(c.operands)
	}
}

func (c *call) rm() {
	c.useOperands()
	for _, operand := range c.operands {
		if c.mayBeCritical(operand) {
			c.emit(effect.Effect{Kind: effect.Remove, Sweep: true, Implied: true, Target: effect.GapWord, Text: c.cmd.Text})
		}
	}
}

// mayBeCritical reports whether an operand names a whole system folder once an
// unknown value in it is empty, as "$DIR"/* does.
func (c *call) mayBeCritical(operand string) bool {
	if effect.Known(operand) || isFound(operand) || strings.Contains(operand, effect.GapNumber) && !effect.Opaque(operand) {
		return false
	}
	rest := effect.FillGaps(operand, "")
	if rest == "" {
		return c.notes.substituted && c.marks&tree != 0
	}
	if c.notes.guarded || !paths.IsAbs(rest) {
		return false
	}
	rest = path.Clean(rest)
	if operand[0] != 0 { // as in "/usr/$NAME"
		return c.marks&tree != 0 && (rest == c.env.Home || path.Dir(rest) == "/" && rest != "/tmp")
	}
	return path.Dir(rest) == "/" && (sweeps(rest) || listed("/ /bin /boot /dev /etc /home /lib /opt /root /sbin /srv /tmp /usr /var /Users", rest))
}

func (c *call) unlink() { c.payload(slices.Concat([]string{"rm"}, c.operands)) }

func (c *call) removeTrees() {
	c.marks |= tree
	c.useOperands()
}

func (c *call) chmod() {
	if c.unsure && len(c.operands) > 0 { // "-x" is a mode
		c.marks |= first
	}
	c.useOperands()
}

// transfer follows cp, mv, ln and others that take sources and a destination.
func (c *call) transfer() {
	name := strings.TrimPrefix(c.prog.name, "g")
	if name == "install" && c.has("-d") {
		c.useAll(write, c.operands)
		return
	}
	for _, line := range c.values("-e") {
		c.shellCode(line)
	}
	sources := c.operands
	dest, into := c.value("-t")
	into = into && name != "rsync"
	switch {
	case into:
	case len(sources) == 1 && (name == "ln" || !effect.Known(sources[0])):
		dest = "."
	case len(sources) < 2:
		return
	default:
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
	}
	place := locate(c.dir, dest)
	into = !c.has("-T") && (into || len(sources) > 1 || strings.HasSuffix(dest, "/") || c.isFolder(place) && (name != "ln" || !c.has("-n")))
	for _, source := range sources {
		to := dest
		contents := path.Base(source) == "." || name == "rsync" && strings.HasSuffix(source, "/")
		if into && !contents {
			to = strings.TrimSuffix(dest, "/") + "/" + path.Base(source)
			if isFound(source) {
				to = strings.TrimSuffix(dest, "/") + "/" + effect.GapNumber
				c.unknown("the names that it writes cannot be known", c.cmd.Text)
			}
		}
		c.transferOne(name, source, to)
	}
}

func (c *call) isFolder(p string) bool {
	if !effect.Known(p) {
		return false
	}
	for _, e := range c.effects[max(0, len(c.effects)-256):] {
		if e.Kind == effect.Write && e.Command != nil && e.Command.Name == "mkdir" && paths.Within(path.Clean(p), path.Clean(e.Target)) {
			return true
		}
	}
	return paths.IsDir(c.locate(p))
}

func (c *call) transferOne(name, source, dest string) {
	networked := name == "rsync" || name == "scp"
	isRemote := func(p string) bool {
		host, _, ok := strings.Cut(p, ":")
		return networked && ok && !strings.Contains(host, "/")
	}
	from, to := locate(c.dir, source), locate(c.dir, dest)
	if c.has("-s") && (name == "ln" || name == "cp") {
		if c.has("-r") {
			source = from
		}
		c.touch(effect.Effect{Kind: effect.Write, Link: true, Text: c.cmd.Text}, c.dir, dest)
		if !effect.Known(source) {
			source = from
			c.path(effect.Read, effect.GapWord)
		}
		c.alias(&c.links, to, source)
		return
	}
	var below *effect.Tree
	if name == "mv" || c.marks&tree != 0 {
		below = c.wholeTree()
		if name == "rsync" && !c.has("--include", "-f") {
			below.Filter = excluding(c.values("--exclude"))
		}
	}
	if !isRemote(source) {
		c.touch(effect.Effect{Kind: effect.Read, Tree: below, Link: name == "mv", Text: c.cmd.Text}, c.dir, source)
		if name == "mv" || c.has("--remove-source-files") {
			c.pathTree(effect.Remove, source, below)
		}
		if name == "ln" || c.has("-l") && name == "cp" { // a hard link is a way to write to the file
			c.mayUse(makes, source)
		}
	}
	if isRemote(dest) {
		return
	}
	var copied *effect.Tree
	if below != nil && effect.Known(from) && !isRemote(source) {
		copied = &effect.Tree{From: from, Filter: below.Filter}
	}
	c.touch(effect.Effect{Kind: effect.Write, Tree: copied, Link: name == "ln", Text: c.cmd.Text}, c.dir, dest)
	if c.has("--delete") {
		c.touch(effect.Effect{Kind: effect.Remove, Tree: &effect.Tree{Picked: true}, Perhaps: true, Implied: true, Text: c.cmd.Text}, c.dir, dest)
	}
	if effect.Known(from) {
		if below != nil && keepsLinks(from) {
			c.alias(&c.copies, to, from)
		}
		if text, ok := c.written[path.Clean(from)]; ok {
			c.remember(to, text, false)
		}
	}
}

// keepsLinks reports whether a copy of p could hold a symbolic link.
func keepsLinks(p string) bool {
	info, err := os.Lstat(p)
	return err != nil || !info.Mode().IsRegular()
}

// excluding returns the filter of an archiver's --exclude patterns, which match any end of a path.
func excluding(patterns []string) func(string, fs.FileMode) (bool, bool) {
	if patterns == nil {
		return nil
	}
	return func(rel string, _ fs.FileMode) (reach, enter bool) {
		for _, pattern := range patterns {
			pattern = strings.ReplaceAll(strings.TrimSuffix(pattern, "/"), "/", "\x01")
			for end, more := "./"+rel, rel != "."; more; _, end, more = strings.Cut(end, "/") {
				if paths.MatchName(pattern, strings.ReplaceAll(end, "/", "\x01")) {
					return false, false
				}
			}
		}
		return true, true
	}
}

func (c *call) tar() {
	archive, _ := c.value("-f")
	packs := c.has("-c", "-r", "-u")
	if host, _, ok := strings.Cut(archive, ":"); ok && !strings.Contains(host, "/") || packs || c.has("-x") {
		c.cmd.Class = changes
	}
	for _, line := range slices.Concat(c.values("-I"), c.values("--to-command"), c.values("--checkpoint-action")) {
		c.shellCode(strings.TrimPrefix(line, "exec="))
	}
	if packs {
		c.use(write, archive)
	} else {
		c.use(read, archive)
	}
	if packs && c.has("-T") {
		c.path(effect.Read, effect.GapWord)
	}
	// -C and --exclude apply to the names after them.
	var excluded []string
	options := c.given
	for i := 0; i <= len(c.operands); i++ {
		for ; len(options) > 0 && options[0].before <= i; options = options[1:] {
			if g := options[0]; g.name == "-C" {
				c.use(enter, g.value)
			} else if g.name == "--exclude" {
				excluded = append(excluded, g.value)
			}
		}
		if i < len(c.operands) && packs {
			below := c.wholeTree()
			below.Filter = excluding(slices.Clone(excluded))
			c.pathTree(effect.Read, c.operands[i], below)
			if c.has("--remove-files") {
				c.pathTree(effect.Remove, c.operands[i], below)
			}
		}
	}
	if c.has("-x") && !c.has("-O") {
		c.use(write, ".")
		c.useAll(write, c.operands)
	}
}

func (c *call) zip() {
	operands, excluded := c.operands, []string(nil)
	if i := slices.IndexFunc(c.given, func(g given) bool { return g.name == "-x" }); i >= 0 {
		operands, excluded = operands[:c.given[i].before], operands[c.given[i].before:]
	}
	if len(operands) == 0 {
		return
	}
	c.pathTree(effect.Write, operands[0], nil)
	for _, operand := range operands[1:] {
		var below *effect.Tree
		if c.marks&tree != 0 {
			// Its patterns match the whole stored name.
			below = &effect.Tree{Links: effect.FollowLinks, Filter: func(rel string, typ fs.FileMode) (reach, enter bool) {
				stored := strings.ReplaceAll(path.Join(operand, rel), "/", "\x01")
				return !typ.IsDir() && !slices.ContainsFunc(excluded, func(pattern string) bool {
					return paths.MatchName(strings.ReplaceAll(strings.TrimPrefix(pattern, "./"), "/", "\x01"), stored)
				}), true
			}}
			if c.has("-y") {
				below.Links = effect.KeepLinks
			}
		}
		c.pathTree(effect.Read, operand, below)
		if c.has("-m") {
			c.pathTree(effect.Remove, operand, below)
		}
	}
}

func (c *call) unzip() {
	c.useOperands()
	if c.marks&lowers == 0 {
		c.use(write, append(c.values("-d"), ".")[0])
	}
}

func (c *call) compress() {
	if c.marks&lowers == 0 {
		c.marks |= alters
	}
	c.useOperands()
}

func (c *call) dd() {
	for _, operand := range c.operands {
		if file, ok := strings.CutPrefix(operand, "if="); ok {
			c.use(read, file)
		} else if file, ok := strings.CutPrefix(operand, "of="); ok {
			c.use(write, file)
		}
	}
}

func (c *call) patch() {
	c.useOperands()
	c.patchedFiles()
}

// patchedFiles records the files that a patch on standard input names.
func (c *call) patchedFiles() {
	for line := range strings.Lines(c.stdin.text) {
		if strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") {
			name, _, _ := strings.Cut(strings.TrimSpace(line[4:]), "\t")
			if strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
				name = name[2:]
			}
			c.mayUse(makes, name)
		}
	}
}
