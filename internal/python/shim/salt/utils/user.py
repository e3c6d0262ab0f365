from __future__ import annotations

import grp
import os
import pwd


def get_user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def get_uid(user: str | None = None) -> int | None:
    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def get_gid(group: str | None = None) -> int | None:
    try:
        return os.getegid() if group is None else grp.getgrnam(group).gr_gid
    except KeyError:
        return None
