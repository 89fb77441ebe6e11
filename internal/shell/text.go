package shell

import (
	"strings"

	"github.com/callgate/callgate/effect"
)

var textRows = []row{
	{"cat,gcat", harmless, "[AbeEnstTuv] --number --number-nonblank --show-all --show-ends --show-tabs --squeeze-blank", "read*", (*call).cat},
	{"head,tail,ghead,gtail", harmless, "-n|--lines= --bytes|-c= [qvzfFr] --quiet --follow=? --retry --pid= -s=", "read* @numeric @subset", nil},
	{"tac,rev", harmless, "[br] -s=", "read*", nil},
	{"nl", harmless, "-b|--body-numbering= -n|--number-format= -w|--number-width= -s|--number-separator= -v|--starting-line-number= -i= -d= -f= -h= -l= -p", "read*", nil},
	{"wc", harmless, "-l|--lines -w|--words -c|--bytes -m|--chars -L|--max-line-length", "read* @counts", nil},
	{"sort,gsort", harmless, "[bdfghiMRVcCmsz] --numeric-sort|-n -r|--reverse -u|--unique -k|--key= -t|--field-separator= -S= -o|--output=write " +
		"--version-sort --human-numeric-sort --ignore-case --stable --compress-program=code", "read* @subset", nil},
	{"uniq", harmless, "-c|--count -d|--repeated -u|--unique -i|--ignore-case [Dz] -f= -s= -w=", "read write @subset", (*call).secondIsOutput},
	{"shuf", harmless, "-n= -i= [rz] -o|--output=write", "read", nil},
	{"cut", harmless, "-b|--bytes= -c|--characters= -f|--fields= -d|--delimiter= [nsz] --complement --output-delimiter=", "read*", nil},
	{"tr", harmless, "[cCdst] --delete --squeeze-repeats --complement", "text text @ordered", nil},
	{"paste", harmless, "[sz] -d|--delimiters=", "read*", nil},
	{"join", harmless, "[iz] -1= -2= -a= -e= -j= -o= -t= -v=", "read*", nil},
	{"comm", harmless, "[123iz] --check-order --nocheck-order --total", "read*", nil},
	{"column", harmless, "[txenJ] -s|--separator= -o|--output-separator= -c= -N= --table", "read*", nil},
	{"fold,fmt,expand,unexpand,pr,tsort", harmless, "[abcdimnsu] -w|--width= -t=? -l= -h= -p=", "read* @numeric", nil},
	{"tee", harmless, "-a|--append -i|--ignore-interrupts -p", "write*", (*call).tee},
	{"sponge", changes, "-a", "write", nil},
	{"less,more,most,bat,batcat", observes, "[NSRFXnp] -l|--language= -r|--line-range= --plain --paging= --style= --color=", "read*", (*call).pager},
	{"diff", harmless, "[abBcdeEiNpqsStTuwyZ] -r|--recursive:tree:follow -U= -C= -I= -W|--width= -x|--exclude= -X=read --unified=? --context=? --brief --color=? " +
		"--side-by-side --suppress-common-lines --new-file --ignore-all-space --ignore-space-change --ignore-blank-lines --strip-trailing-cr --label= " +
		"--no-dereference --from-file=read --to-file=read", "read*", (*call).diff},
	{"cmp", harmless, "[bls] --silent --quiet -i= -n=", "read read text*", nil},
	{"diff3,sdiff", harmless, "[aeEmsl] -w= -o=write", "read*", nil},
	{"md5sum,sha1sum,sha224sum,sha256sum,sha384sum,sha512sum,shasum,b2sum,cksum,sum,md5", harmless,
		"[btqrz] --tag -a|--algorithm= -c|--check:observes --quiet --status", "read*", nil},
	{"base64,base32,basenc", harmless, "-d|-D|--decode -i|--ignore-garbage -w|--wrap= -o=write", "read", nil},
	{"od", harmless, "[abcdfhilosvx] -A= -t= -j= -N= -w=?", "read*", nil},
	{"hexdump,hd", harmless, "[bcCdovx] -n= -s= -e=", "read*", nil},
	{"xxd", harmless, "[abeEipru] -ps -c= -g= -l= -s=", "read write", (*call).secondIsOutput},
	{"strings", harmless, "[adfo] -n= -t= -e=", "read* @numeric", nil},
	{"nm,size,readelf", harmless, "[aACDgnpruUhlSsdW] --defined-only --demangle", "read*", nil},
	{"iconv", harmless, "[cs] -f|--from-code= -t|--to-code= -o|--output=write", "read*", nil},
	{"look", harmless, "[df]", "text read", nil},
	{"dos2unix,unix2dos", changes, "", "edit*", nil},
	{"envsubst", observes, "", "text", nil},
	{"sed,gsed", harmless, "-n|--quiet|--silent -E|-r|--regexp-extended -s|--separate -u|--unbuffered -z|--null-data --posix --debug --sandbox -l= " +
		"-e|--expression=:first -f|--file=read:first:changes -i|--in-place=?:alters:edits --follow-symlinks", "text read*", (*call).sed},
	{"awk,gawk,mawk,nawk", harmless, "-F|--field-separator= -v|--assign= -f|--file=read:first:changes -e|--source=:first -i|--include=:changes",
		"text read* @ordered", (*call).awk},
	{"jq,gojq,jaq", harmless, "-r|--raw-output -j|--join-output -c|--compact-output -n|--null-input -s|--slurp -e|--exit-status -S|--sort-keys -R|--raw-input " +
		"-a|--ascii-output -C|--color-output -M|--monochrome-output --tab --indent= --arg== --argjson== --slurpfile==read --rawfile==read --seq --stream " +
		"--unbuffered --raw-output0 --args --jsonargs -f|--from-file=read:first:observes", "text read*", (*call).jq},
	{"yq", harmless, "[rnMCPeyY] -o|--output-format= -p|--input-format= -I|--indent= -i|--inplace|--in-place:alters:changes", "text read*", (*call).yq},
	{"sqlite3,duckdb", changes, "", "mention inline*", nil},
	{"openssl", changes, "-in=read -out=write", "names* @longdash", nil},
	{"gpg,age,sops", changes, "-o|--output=write", "names*", nil},
}

// secondIsOutput follows programs whose second operand is a file to write.
func (c *call) secondIsOutput() {
	if len(c.operands) > 1 || len(c.operands) == 1 && mayBeSeveral(c.operands[0]) {
		c.cmd.Class = changes
	}
	c.useOperands()
}

func (c *call) pager() {
	for _, operand := range c.operands {
		if strings.HasPrefix(operand, "+") { // a command for the pager
			c.cmd.Class = changes
		}
	}
	c.useOperands()
}

// diff compares the files in folders even without -r.
func (c *call) diff() {
	below := &effect.Tree{Links: effect.FollowLinks, Filter: excluding(c.values("-x"))}
	if c.marks&tree == 0 {
		below.Filter = topLevel
	}
	for _, operand := range c.operands {
		c.pathTree(effect.Read, operand, below)
	}
}

func (c *call) jq() {
	if c.has("--args", "--jsonargs") {
		c.operands = c.operands[:min(1, len(c.operands))]
	}
	if len(c.operands) > 0 && c.marks&first == 0 && (!effect.Known(c.operands[0]) || usesName(c.operands[0], "env ENV strenv envsubst import include")) {
		c.cmd.Class = c.cmd.Class.And(observes)
	}
	c.useOperands()
}

func (c *call) yq() {
	if len(c.operands) > 0 && listed("e eval ea eval-all", c.operands[0]) {
		c.operands = c.operands[1:]
	}
	if len(c.operands) > 0 {
		if filter := c.operands[0]; usesName(filter, "load* eval system") || len(c.operands) == 1 && c.stdin.kind == noInput {
			c.cmd.Class = c.cmd.Class.And(observes) // a lone operand may be the file
			c.use(names, filter)
			c.scanCode(filter)
		}
	}
	c.jq()
}

// usesName reports whether code has one of the listed names, other than as a field or a whole string.
func usesName(code, names string) bool {
	for i := 0; i < len(code); i++ {
		start := i
		for i < len(code) && isNameChar(rune(code[i])) {
			i++
		}
		if i > start && listed(names, code[start:i]) && (start == 0 || code[start-1] != '.' && (code[start-1] != '"' || !strings.HasPrefix(code[i:], `"`))) {
			return true
		}
	}
	return false
}
