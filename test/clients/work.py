"""The tasks that each client runs."""
import os
import time

HELD_MIB = 100


def total(n):
    """Holds its memory for long enough that Slurm can sample it."""
    held = b"x" * (HELD_MIB << 20)
    time.sleep(float(os.environ["HOLD_SECONDS"]))
    del held
    return sum(range(n))


def fail():
    raise ValueError("no such sample")


def linger(path):
    open(path, "w").close()
    time.sleep(600)


def until(condition):
    while not condition():
        time.sleep(0.5)
