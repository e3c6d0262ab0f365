// Package file manages files, folders and links. It writes through package safefile,
// so a file is replaced in one step and a planted link is never followed.
package file

import "brine/internal/call"

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddState[Absent](r, "file.absent")
	call.AddState[Accumulated](r, "file.accumulated")
	call.AddState[Directory](r, "file.directory")
	call.AddState[Exists](r, "file.exists")
	call.AddState[Hardlink](r, "file.hardlink")
	call.AddState[Managed](r, "file.managed")
	call.AddState[Missing](r, "file.missing")
	call.AddState[Recurse](r, "file.recurse")
	call.AddState[Symlink](r, "file.symlink")

	call.AddQuery[Basename](r, "file.basename")
	call.AddQuery[DirectoryExists](r, "file.directory_exists")
	call.AddQuery[Dirname](r, "file.dirname")
	call.AddQuery[FileExists](r, "file.file_exists")
	call.AddQuery[Join](r, "file.join")
	call.AddQuery[ListBackups](r, "file.list_backups", "file.list_backup")
	call.AddQuery[Normpath](r, "file.normpath")

	call.AddFunction[DeleteBackup](r, "file.delete_backup", "file.remove_backup")
	call.AddFunction[RestoreBackup](r, "file.restore_backup")
}
