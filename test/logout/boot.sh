#!/bin/bash
# Boots the real systemd, D-Bus and logind as a container inside the cgroup v2 guest, and runs
# story.sh there as root. It mounts over system folders, so it is for that guest alone.
set -euo pipefail
[[ -e /run/job/init ]] || { echo "run this only in test/support/cgroup2-guest" >&2; exit 1; }

for folder in /home /var/lib/systemd /var/log; do mount -t tmpfs -o mode=755 tmpfs $folder; done
# Local copies load several times faster than the shared folders do.
mkdir -p /run/snug /run/bin /run/units /run/etc /run/systemd/logind.conf.d
tar -xf snug.tar -C /run/snug
cp "$1" /run/bin/node
cp story.sh /run/bin/story
printf '#!/bin/sh\nexec /run/bin/node /run/snug/dist/cli/snug.cjs "$@"\n' >/run/bin/snug
chmod -R a+rX /run/snug
chmod 755 /run/bin/*

replace() { cat >"/run/etc/$1" && mount --bind "/run/etc/$1" "/etc/$1"; }
users=(ada bob cyd) uid=5000
for user in "${users[@]}"; do install -d -o $((++uid)) "/home/$user"; done
{
  grep -E '^(root|messagebus):' /etc/passwd
  for user in "${users[@]}"; do echo "$user:x:$(stat -c %u "/home/$user"):100::/home/$user:/bin/sh"; done
} | replace passwd
printf '%s:*:::::::\n' root "${users[@]}" | replace shadow
tr -d - </proc/sys/kernel/random/uuid | replace machine-id

# The units that decide what a logout ends are the distribution's own. The rest of a boot is left out.
cp -r /lib/systemd/system/{user@.service,user-runtime-dir@.service,user.slice,dbus.{socket,service}} /run/units
for name in sysinit basic shutdown; do printf '[Unit]\nDefaultDependencies=no\n' >/run/units/$name.target; done
printf '[Unit]\nRequires=systemd-logind.service\n' >/run/units/default.target
cat >/run/units/systemd-logind.service <<END
[Unit]
Requires=dbus.service
After=dbus.service
[Service]
Type=notify
ExecStart=/lib/systemd/systemd-logind
RuntimeDirectory=systemd/sessions systemd/seats systemd/users systemd/inhibit systemd/shutdown
RuntimeDirectoryPreserve=yes
StateDirectory=systemd/linger
END
# As on systems that delegate no controller, the last user's scopes cannot limit memory.
mkdir /run/units/user@$uid.service.d
printf '[Service]\nDelegate=\n' >/run/units/user@$uid.service.d/bare.conf
# Emulation on a busy host can outlast any of systemd's own time limits.
mkdir /run/units/service.d
printf '[Service]\nTimeoutSec=infinity\n' >/run/units/service.d/patient.conf
# Only the ten seconds for which a manager outlives the last session are taken out.
printf '[Login]\nUserStopDelaySec=0\n' >/run/systemd/logind.conf.d/prompt.conf

# Only systemd itself may be in its top cgroup, or that could pass no controller down.
cat >/run/bin/init <<'END'
mkdir /sys/fs/cgroup/container
echo 0 >/sys/fs/cgroup/container/cgroup.procs
export container=guest SYSTEMD_GENERATOR_PATH=/run/none
export SYSTEMD_UNIT_PATH=/run/systemd/system.control:/run/systemd/transient:/run/units
exec unshare --cgroup sh -ec \
  'umount /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup; exec /lib/systemd/systemd'
END
unshare --pid --fork --mount-proc sh -e /run/bin/init >/run/systemd.log 2>&1 &
until [[ -S /run/dbus/system_bus_socket ]]; do
  kill -0 $! || { cat /run/systemd.log >&2; exit 1; }
  sleep 0.2
done
nsenter --all --target "$(pgrep -P $!)" /run/bin/story "$PWD/seen"
