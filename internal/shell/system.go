package shell

import (
	"strings"

	"github.com/callgate/callgate/effect"
)

var systemRows = []row{
	{"whoami,nproc,uptime,tty,logname,users,groups,sw_vers,lscpu,lsb_release,uuidgen,clear,vm_stat", harmless, "[aprs] --all", "text", nil},
	{"id,who,w,uname,locale,free,getconf,lsblk,cal", harmless, "[abghGikmnoprstuvwH] --all --human", "text*", nil},
	{"hostname", harmless, "[sfdiIA] --fqdn --short", "", nil},
	{"date,gdate", harmless, "-u|--utc -R|--rfc-email -I|--iso-8601=? --rfc-3339= -d|--date= -r|--reference= -v= -f|--file=read -s|--set=:changes", "text", (*call).date},
	{"sleep,yes,expr,tput,numfmt,factor", harmless, "", "text* @raw", nil},
	{"seq", harmless, "-w|--equal-width -s|--separator= -f|--format=", "text* @numeric", (*call).sequence},
	{"bc", harmless, "[lq]", "read*", nil},
	{"which", harmless, "[as]", "text*", (*call).which},
	{"whereis", harmless, "[bms]", "text*", nil},
	{"man,info,apropos,whatis,tldr", observes, "[kfw] -P|--pager=code:changes", "text*", nil},
	{"printenv", observes, "-0|--null", "text*", (*call).printenv},
	{"ps", harmless, "[AadefFHjlLMNrTvwxcm] -o|-O|--format= -p|--pid= --ppid= -u|-U|--user= -g|-G= -t= -C= -q= --sort= --forest --no-headers --cols=", "text*", (*call).ps},
	{"pgrep,pidof", harmless, "[acfilnovxs] -u= -U= -P= -d= -g= --full --list-full", "text*", nil},
	{"pstree", harmless, "[aAchlnpsu]", "text", nil},
	{"lsof", harmless, "[anPtlw] -i=? -s=? -p= -c= -u= -d= -F=?", "text*", nil},
	{"ss,netstat", harmless, "[46aelmnoprstuwxHi] -f=", "text*", nil},
	{"top", harmless, "[bc] -n= -l= -o= -d= -p=", "", nil},
	{"sysctl", harmless, "[anN] -w:changes", "text*", (*call).sysctl},
	{"mount", harmless, "-l -t=", "", nil},
	{"pkill,killall,shutdown,reboot,useradd,passwd", changes, "", "text*", nil},
	{"systemctl", changes, "--user --no-pager -l|--full -q|--quiet", "@inherits", nil},
	{"systemctl status,is-active,is-enabled,list-units,list-timers,list-unit-files", harmless, "-a|--all -t|--type= --state= -n|--lines=", "text*", nil},
	{"journalctl", observes, "[befkrx] -u|--unit= -n|--lines= -p= -o= --since= --until= --no-pager --user", "", nil},
	{"crontab", changes, "-l:only-observes -r:changes -e:changes -u=", "names", nil},
	{"apt,apt-get,dnf,yum,apk,pacman,brew,snap,dpkg", changes, "-y|--yes|--assume-yes -q|--quiet -o= -t=", "text*", nil},
}

func (c *call) printenv() {
	for _, name := range c.operands {
		if !listed(publicVariables+" HOME PWD", name) {
			return
		}
	}
	if len(c.operands) > 0 && !c.unsure {
		c.cmd.Class = harmless
	}
}

// ps shows environments with the BSD option "e".
func (c *call) ps() {
	for _, word := range c.operands {
		if strings.ContainsAny(word, "eE") || !effect.Known(strings.ReplaceAll(word, effect.GapNumber, "")) {
			c.cmd.Class = c.cmd.Class.And(observes)
		}
	}
	for _, columns := range c.values("-o") {
		if strings.Contains(columns, "env") {
			c.cmd.Class = c.cmd.Class.And(observes)
		}
	}
}

func (c *call) sysctl() {
	if all := strings.Join(c.operands, ""); strings.Contains(all, "=") || !effect.Known(all) {
		c.cmd.Class = changes
	}
}
