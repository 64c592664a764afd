"""Run a command, perhaps with its memory and page cache capped, and print what it took as JSON.

Usage: watch.py CAP_BYTES_OR_0 MOST_SECONDS FOLDER COMMAND...
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# What the kernel cannot reclaim without swap.
HELD = ("RssAnon:", "RssShmem:", "VmPTE:")


@contextmanager
def capped_group(cap):
    """Yield the process list of a new cgroup within our own, or None if there can be none."""
    for line in Path("/proc/self/cgroup").read_text().splitlines() if cap else ():
        _, controllers, path = line.split(":", 2)
        if (
            limit := {"memory": "memory.limit_in_bytes", "": "memory.max"}.get(controllers)
        ) is None:
            continue
        group = Path("/sys/fs/cgroup", controllers, path[1:], f"ngram-fast-{os.getpid()}")
        if (group.parent / limit).exists() and os.access(group.parent, os.W_OK):
            group.mkdir()
            try:
                if (group / limit).exists():
                    (group / limit).write_text(str(cap))
                    yield group / "cgroup.procs"
                    return
            finally:
                time.sleep(0.2)
                group.rmdir()
    yield None


def held_bytes(process):
    total = 0
    with suppress(OSError, psutil.Error):
        for member in process, *process.children(recursive=True):
            lines = Path(f"/proc/{member.pid}/status").read_text().splitlines()
            total += sum(1024 * int(line.split()[1]) for line in lines if line.startswith(HELD))
    return total


def main(cap, patience, folder, *command):
    before = shutil.disk_usage(folder).used
    peak = disk = 0
    with capped_group(int(cap)) as members:
        join = members and (lambda: members.write_text(str(os.getpid())))
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=join)
        try:
            while process.poll() is None and time.perf_counter() - started < float(patience):
                peak = max(peak, held_bytes(process))
                disk = max(disk, shutil.disk_usage(folder).used - before)
                time.sleep(0.05)
            seconds, status = time.perf_counter() - started, process.poll()
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
    found = {"seconds": seconds, "peak_bytes": peak, "disk_bytes": disk, "capped": bool(members)}
    print(json.dumps(found | {"status": status}))


if __name__ == "__main__":
    main(*sys.argv[1:])
