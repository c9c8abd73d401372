# The srun shim. Node plans the step (srun.ts) and ends, so that it takes none of the job's
# memory while the tasks run. The shim has set snug_node, snug_hook and snug_executor.
{ set +aeuvxC; } 2>/dev/null

# A script may start hundreds of steps at once, so their Nodes take turns.
snug_plan=$(
  . "${snug_hook%/*}/record-caller.sh"
  if [ -d "$SNUG_STEPS" ]; then exec 8>"$SNUG_STEPS/planning"; PATH=/usr/bin:/bin:$PATH flock 8; fi
  exec "$snug_node" -- "$snug_hook" srun "$snug_executor" "$@" </dev/null
) || exit
eval "$snug_plan"

# A step holds its CPUs for as long as the process that is named by its file lives.
snug_has_room() {
  snug_free=$snug_job_cpus
  for snug_holder in "$SNUG_STEPS"/cpus.*; do
    if [ -e "/proc/${snug_holder##*.}/exe" ] && read -r snug_held <"$snug_holder"; then
      snug_free=$((snug_free - snug_held))
    elif [ -e "$snug_holder" ]; then
      rm -f "$snug_holder"
    fi
  done
  [ "$snug_free" -ge "$snug_cpus" ]
}

if [ "$snug_cpus" -gt 0 ]; then
  {
    flock 8
    until snug_has_room; do sleep 0.1; done
    echo "$snug_cpus" >"$SNUG_STEPS/cpus.$$"
  } 8>"$SNUG_STEPS/waiting"
fi

if [ -n "$snug_is_simple" ]; then
  snug_rank=0
  snug_files
  snug_task "$@"
fi

snug_pids='' snug_copiers='' snug_feeder='' snug_pipes=''

# Each task leads a process group, so that a signal reaches its children too.
snug_signal() {
  for snug_pid in $snug_pids; do
    kill -s "$1" -- "-$snug_pid" || kill -s "$1" "$snug_pid"
  done 2>/dev/null
}

# Passes on whole lines, so that those of two tasks are not mixed.
snug_copy() {
  trap '' HUP INT QUIT TERM USR1 USR2 ALRM
  [ -n "$snug_label_width" ] || LC_ALL=C exec stdbuf -oL sed ''
  while IFS= read -r snug_line || [ -n "$snug_line" ]; do
    printf "%${snug_label_width}d: %s\n" "$snug_rank" "$snug_line"
  done
}

# Starts a task that reads $snug_in. A shell's background commands ignore SIGINT and SIGQUIT.
snug_start() {
  snug_pipe=$snug_step/$snug_rank
  if [ -n "$snug_label_width$snug_keeps_lines" ]; then
    mkfifo "$snug_pipe.out"
    (exec <"$snug_pipe.out" && snug_files && snug_copy) &
    snug_copiers="$snug_copiers $!"
  fi
  if [ -n "$snug_label_width" ]; then
    mkfifo "$snug_pipe.err"
    (exec <"$snug_pipe.err" && snug_files && snug_copy >&2) &
    snug_copiers="$snug_copiers $!"
  fi
  (
    if [ -n "$snug_label_width" ]; then exec 2>"$snug_pipe.err"; else snug_files; fi
    [ -z "$snug_label_width$snug_keeps_lines" ] || exec >"$snug_pipe.out"
    exec <"$snug_in" 7<&-
    snug_task $snug_leader "$@"
  ) &
  snug_pids="$snug_pids $!"
}

# Sets snug_status, and keeps it for later calls, as a shell may tell it only once.
# A trapped signal ends a wait early.
snug_wait() {
  eval "snug_status=\$snug_status_$1"
  [ -z "$snug_status" ] || return 0
  while snug_was_signalled=''; wait "$1" 2>/dev/null; snug_status=$?; do
    [ -n "$snug_was_signalled" ] && [ "$snug_status" -gt 128 ] || break
  done
  eval "snug_status_$1=$snug_status"
}

# Returns once all tasks have ended, or the step must: for --kill-on-bad-exit and --time.
snug_watch() {
  snug_left=$snug_pids snug_end=$(($(date +%s) + snug_seconds))
  while [ -n "$snug_left" ]; do
    sleep 0.2
    set -- $snug_left
    snug_left=''
    for snug_each; do
      kill -0 "$snug_each" 2>/dev/null && snug_left="$snug_left $snug_each" && continue
      snug_wait "$snug_each"
      [ "$snug_status" = 0 ] || [ -z "$snug_kills_on_failure" ] || return 1
    done
    [ "$snug_seconds" = 0 ] || [ "$(date +%s)" -le "$snug_end" ] || return 1
  done
}

[ -z "$snug_keeps_lines" ] || stdbuf -oL sed '' </dev/null 2>/dev/null || snug_keeps_lines=''
snug_leader="$(command -v setsid)"
env --default-signal=INT true 2>/dev/null && snug_leader="$snug_leader /usr/bin/env --default-signal=INT,QUIT"
for snug_name in HUP INT QUIT TERM USR1 USR2 ALRM; do
  trap "snug_was_signalled=1; snug_signal $snug_name" "$snug_name"
done

exec 7<&0
snug_rank=0
while [ "$snug_rank" -lt "$snug_tasks" ]; do
  snug_input
  if [ -z "$snug_in" ] && [ /proc/$$/fd/0 -ef /dev/null ]; then
    snug_in=/dev/null
  elif [ -z "$snug_in" ]; then
    snug_in=$snug_step/$snug_rank.in snug_pipes="$snug_pipes $snug_rank.in"
    mkfifo "$snug_in"
  fi
  snug_start "$@"
  snug_rank=$((snug_rank + 1))
done
if [ -n "$snug_pipes" ]; then
  (trap '' PIPE USR1 USR2; cd "$snug_step" && exec tee $snug_pipes) <&7 >/dev/null 2>&1 &
  snug_feeder=$!
fi

if [ -n "$snug_kills_on_failure" ] || [ "$snug_seconds" != 0 ] && ! snug_watch; then
  echo "srun: ending step $SLURM_JOB_ID.${snug_step##*.}" >&2
  snug_signal TERM
  snug_kills_on_failure='' snug_seconds=$snug_grace
  snug_watch || snug_signal KILL
fi

snug_worst=0 snug_rank=0
for snug_each in $snug_pids; do
  snug_wait "$snug_each"
  [ "$snug_status" = 0 ] ||
    echo "srun: error: $SLURMD_NODENAME: task $snug_rank: Exited with exit code $snug_status" >&2
  [ "$snug_status" -le "$snug_worst" ] || snug_worst=$snug_status
  snug_rank=$((snug_rank + 1))
done
# What the tasks have left running ends with the step, as it may hold their output open.
for snug_pid in $snug_pids; do kill -s KILL -- "-$snug_pid"; done 2>/dev/null
[ -z "$snug_feeder" ] || kill -s KILL "$snug_feeder" 2>/dev/null
snug_pids=''
for snug_each in $snug_copiers; do snug_wait "$snug_each"; done
exit "$snug_worst"
