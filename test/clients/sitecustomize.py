"""Every Python process of these tests loads this. It refuses any address but loopback.

By default dask and parsl listen everywhere, and ask outside hosts for this machine's address. The
workloads turn that off, and this catches what a new version adds. It cannot see ZeroMQ's sockets.
"""
import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def refuse_other_hosts(event, args):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        if args[1][0] not in LOOPBACK:
            # The clients catch errors here, so the test reads this file.
            with open(os.path.expanduser("~/refused"), "a") as refused:
                print(event, args[1], file=refused)
            raise PermissionError(f"{event} {args[1]}: the tests use only loopback")


sys.addaudithook(refuse_other_hosts)

# With this optional module, dask's workers give themselves a name with spaces. The sandbox has no
# cgroups, and its Slurm then loses sight of such a process, and so of its memory.
sys.modules["setproctitle"] = None
