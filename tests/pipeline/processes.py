"""The processes that a program has started, and whether they outlive it."""

from contextlib import suppress

import psutil

from tests.storage.remote.servers import wait_for


def workers_of(pid):
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if "executors.pool" in " ".join(child.cmdline()) else []
    return found


def assert_all_end(processes):
    def is_over(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    try:
        wait_for(lambda: all(map(is_over, processes)), f"the end of {processes}", 60)
    finally:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()


def bytes_in(folder):
    """How much a running job has written there."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
