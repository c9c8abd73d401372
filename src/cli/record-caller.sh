# Notes what Node and this shell would lose, for src/system/caller.ts: the soft limit on open files,
# and variables with names such as bash's exported functions have. The build makes it one line.
{ set +aeuvx; } 2>/dev/null;
snug_record=$(exec 2>/dev/null; ulimit -Sn; PATH=/usr/bin:/bin:$PATH; exec base64 -w 120000 "/proc/$$/environ");
# A copy of a huge environment would take it past the kernel's limit.
[ "${#snug_record}" -lt 700000 ] || snug_record=$(ulimit -Sn);
snug_parts=0;
for snug_part in $snug_record; do
  export "SNUG_CALLER_$snug_parts=$snug_part";
  snug_parts=$((snug_parts + 1));
done;
# Under `ulimit -v`, the 64 MB that glibc reserves for each thread would leave Node no heap.
[ "$snug_parts" -lt 2 ] || export MALLOC_ARENA_MAX=1;
# Code to load and a debugger's port are meant for the command, which gets them from the record.
case $snug_parts:$NODE_OPTIONS in
  [01]:*) ;;
  *-r\ *|*--require*|*--import*|*-loader*|*--inspect*) unset NODE_OPTIONS ;;
esac;
