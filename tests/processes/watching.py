import psutil

from tests.support.clock import eventually


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def pid_in(file):
    return int(eventually(lambda: file.exists() and file.read_text()))
