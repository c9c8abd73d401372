#!/bin/bash
# Three users log in and out of the system that boot.sh has started. What each step shows is left in
# a file of the folder $1, for its test to judge. Each start of Node takes seconds here.
set -euo pipefail
seen=$1
mkdir "$seen"

program() { { echo '#!/bin/sh -e'; cat; } >"/run/bin/$1" && chmod 755 "/run/bin/$1"; }
await() { until "$@"; do sleep 1; done; }
has_nothing_left() { ! pgrep --euid "$1" >/dev/null && [[ ! -e /run/user/$(id -u "$1") ]]; }
has_no_session() { [[ -z $(loginctl show-user "$1" -p Sessions --value) ]]; }
has_no_login() { ! loginctl show-user "$1" -p State 2>&1 | grep -qE 'opening|online|active'; }

# login USER STEP SCRIPT: from logging in, through pam_systemd, to logging out.
login() {
  systemd-run --quiet --wait --pipe -p KillMode=process runuser --login "$1" \
    --command "PATH=/run/bin:\$PATH; set -e; $3" </dev/null 2>&1 | cat >"$seen/$1.$2" ||
    { echo "$1 failed at $2: $(<"$seen/$1.$2")" >&2; false; }
  await has_no_login "$1"
  echo "$SECONDS s: $1 $2"
}

# note_fate USER NAME: the cgroup of that task or worker, or "dead".
note_fate() {
  cat "/proc/$(<"/home/$1/$2.pid")/cgroup" >"$seen/$1.$2.fate" 2>/dev/null || echo dead >"$seen/$1.$2.fate"
}

# Its first attempt waits, and any later one succeeds.
program task <<'END'
if test -e "$1.pid"; then exit; fi
if test "$1" = trapping; then trap 'exit 3' TERM; fi
echo $$ >"$1.pid"
sleep 7777 &
wait $!
END

# On a busy host, an emulated server can take longer to start than its first caller waits.
program begin <<'END'
name=$1
submit() { snug submit --key "$name" --job "$name" --cpus 0.1 --memory 20M -- task "$name"; }
submit || { until test -e .local/state/snug/server.json; do sleep 0.5; done; submit; }
until test -s "$name.pid"; do sleep 0.5; done
END

# Starts a server anew, and lists its runs once they have ended.
program outcomes <<'END'
snug wait "$@" >/dev/null 2>&1 || snug wait "$@" >/dev/null 2>&1 || true
snug ls --json
END

# A worker settles where it runs before it makes its home, so its server need never answer.
busybox nc -ll -p 7070 -e sleep 7777 </dev/null >/dev/null 2>&1 &
program worker <<'END'
SNUG_HOME=$PWD/$1 setsid snug worker --server http://127.0.0.1:7070 --token none >"$1.log" 2>&1 &
echo $! >"$1.pid"
until test -e "$1"; do kill -0 $!; sleep 0.5; done
cat "$1.log" /proc/$!/cgroup
END

without_linger() {
  login ada submit 'export SNUG_SERVER_LAUNCHER=node; begin plain'
  login ada doctor 'snug doctor --json'
  note_fate ada plain
  pgrep --count --euid ada --full node-keeper >"$seen/ada.keepers"
  # A shutdown stops the slices of users, and each session in them by SIGTERM and SIGHUP.
  systemctl stop "user-$(id -u ada).slice"
  await has_nothing_left ada
  login ada runs 'outcomes 1'
}

with_linger() {
  loginctl enable-linger bob
  login bob submit 'begin plain; begin trapping'
  await has_no_session bob
  login bob doctor 'snug doctor --json'
  note_fate bob plain

  # The end of linger lets the next logout stop the scope, just as a shutdown does.
  login bob doomed 'touch in; while test -e /var/lib/systemd/linger/bob; do sleep 0.5; done
    snug doctor --json' &
  await test -e /home/bob/in
  loginctl disable-linger bob
  wait $!
  await has_nothing_left bob
  login bob runs 'outcomes 1 2'
}

under_kill_user_processes() {
  login cyd doomed 'worker doomed'
  await has_nothing_left cyd
  loginctl enable-linger cyd
  login cyd sheltered 'worker sheltered'
  await has_no_session cyd
  note_fate cyd sheltered
}

await systemctl --quiet is-active systemd-logind
without_linger &
others=$!
with_linger
wait $others

printf '[Login]\nKillUserProcesses=yes\n' >/run/systemd/logind.conf.d/kill.conf
systemctl restart systemd-logind
under_kill_user_processes
