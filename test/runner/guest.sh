#!/bin/sh
# Runs as root in the cgroup v2 guest. Its arguments start standalone.ts. Each line that it prints is
# JSON, with the setting in which it was produced.
set -eu
top=/sys/fs/cgroup
nobody="setpriv --reuid=65534 --regid=65534 --clear-groups"

label() { sed "s/^{/{\"setting\":\"$1\",/"; }

# Runs a command as an ordinary user, in a cgroup that is delegated to that user.
delegated() { sh -c 'echo $$ > "$0/cgroup.procs" && exec "$@"' $top/delegated $nobody "$@"; }

mkdir $top/delegated
echo 1G > $top/delegated/memory.max
echo "100000 100000" > $top/delegated/cpu.max
chown 65534 $top/delegated $top/delegated/cgroup.procs $top/delegated/cgroup.subtree_control

"$@" cases cgroup2 keeper | label keeper
"$@" cases cgroup2 node | label node
delegated "$@" cases cgroup2 keeper "above its limit" | label delegated
delegated "$@" describe | label alone
delegated sh -c '"$@"; true' beside-a-shell "$@" describe | label shared

# A slice that slows its processes down above 600 MB, of which a neighbour holds 200.
mkdir -p $top/slice/ours $top/slice/neighbour
echo 600M > $top/slice/memory.high
echo +memory > $top/slice/cgroup.subtree_control
within() { sh -c 'echo $$ > "$0/cgroup.procs" && exec "$@"' "$@"; }
within $top/slice/neighbour bin/hog 200 280000 --ready /tmp/ready --until /tmp/done &
until test -e /tmp/ready; do sleep 0.1; done
for limits in cgroup2 watchdog; do within $top/slice/ours "$@" outgrow $limits | label high-$limits; done
touch /tmp/done
wait
rmdir $top/slice/ours $top/slice/neighbour $top/slice

cgroups=$(find $top -mindepth 1 -type d | xargs)
passed=$(cat $top/delegated/cgroup.subtree_control)
echo "{\"cgroups\":\"$cgroups\",\"passedDown\":\"$passed\"}" | label afterwards
