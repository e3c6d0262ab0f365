package ops

import "brine/internal/call"

// Operations returns every operation by name.
func Operations() call.Catalog {
	all := call.Catalog{}
	declare[Directory](all, "files.directory")
	declare[File](all, "files.file")
	declare[Link](all, "files.link")
	declare[Put](all, "files.put")
	declare[Template](all, "files.template")
	declare[Sync](all, "files.sync")
	declare[Get](all, "files.get")
	declare[Rsync](all, "files.rsync")
	declare[Download](all, "files.download")
	declare[Line](all, "files.line")
	declare[Replace](all, "files.replace")
	declare[Block](all, "files.block")
	declare[Shell](all, "server.shell")
	declare[Script](all, "server.script")
	declare[ScriptTemplate](all, "server.script_template")
	declare[Wait](all, "server.wait")
	declare[Reboot](all, "server.reboot")
	declare[Hostname](all, "server.hostname")
	declare[Sysctl](all, "server.sysctl")
	declare[Mount](all, "server.mount")
	declare[Modprobe](all, "server.modprobe")
	declare[Crontab](all, "server.crontab", "crontab.crontab")
	declare[User](all, "server.user")
	declare[Group](all, "server.group")
	declare[AuthorizedKeys](all, "server.user_authorized_keys")
	declare[Service](all, "server.service", "openrc.service", "sysvinit.service")
	declare[SystemdService](all, "systemd.service")
	declare[DaemonReload](all, "systemd.daemon_reload")
	declare[AnyPackages](all, "server.packages")
	declare[AptPackages](all, "apt.packages")
	declare[RPMPackages](all, "dnf.packages", "yum.packages")
	declare[ApkPackages](all, "apk.packages")
	declare[PacmanPackages](all, "pacman.packages")
	declare[BrewPackages](all, "brew.packages")
	declare[NpmPackages](all, "npm.packages")
	declare[PipPackages](all, "pip.packages")
	declare[Virtualenv](all, "pip.virtualenv")
	declare[Venv](all, "pip.venv")
	declare[Update](all, "apt.update", "dnf.update", "yum.update", "apk.update", "pacman.update")
	declare[Upgrade](all, "apt.upgrade", "apt.dist_upgrade", "apk.upgrade", "pacman.upgrade")
	declare[AptRepo](all, "apt.repo")
	declare[AptPPA](all, "apt.ppa")
	declare[AptKey](all, "apt.key")
	declare[AptDeb](all, "apt.deb")
	declare[GitRepo](all, "git.repo")
	declare[GitConfig](all, "git.config")
	declare[PuppetAgent](all, "puppet.agent")
	return all
}

// Facts returns every fact by name.
func Facts() call.Catalog {
	all := call.Catalog{}
	declare[Node](all, "files.File", "files.Directory", "files.Link", "files.Socket")
	declare[Digest](all, "files.Sha1File", "files.Sha256File", "files.Md5File")
	declare[FindInFile](all, "files.FindInFile")
	declare[FindNodes](all, "files.FindFiles", "files.FindDirectories", "files.FindLinks")
	declare[Grain](all, "server.Hostname", "server.Kernel", "server.Os", "server.KernelVersion", "server.OsVersion", "server.Arch",
		"server.User", "server.Path", "hardware.Cpus", "hardware.Memory")
	declare[Addresses](all, "hardware.Ipv4Addresses", "hardware.Ipv6Addresses", "hardware.Ipv4Addrs", "hardware.Ipv6Addrs")
	declare[Command](all, "server.Command")
	declare[Which](all, "server.Which")
	declare[Home](all, "server.Home")
	declare[Date](all, "server.Date")
	declare[Release](all, "server.OsRelease", "server.LinuxName", "server.LinuxDistribution", "server.LsbRelease")
	declare[Users](all, "server.Users")
	declare[Groups](all, "server.Groups")
	declare[Sysctls](all, "server.Sysctl")
	declare[Mounts](all, "server.Mounts")
	declare[Packages](all, "deb.DebPackages", "rpm.RpmPackages", "apk.ApkPackages", "pacman.PacmanPackages")
	declare[Package](all, "deb.DebPackage", "rpm.RpmPackage")
	declare[DebArch](all, "deb.DebArch")
	declare[Units](all, "systemd.SystemdStatus", "systemd.SystemdEnabled")
	return all
}
