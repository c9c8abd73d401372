#!/bin/sh
# Leaves in a home one of everything that snug stores. record.ts runs it, with an empty HOME.
# The arguments are the server's further flags.
set -eu
cd "$HOME/data"
mkdir -p "$HOME/.config/snug" scratch
touch scratch/keep
cat >"$HOME/.config/snug/snug.toml" <<'TOML'
[server]
cpus = 2
memory = "4G"
limits = "watchdog"
listen = "127.0.0.1:0"
log_max = "64K"

[domains.scratch]
path = "$HOME/data/scratch"
margin_inodes = 10

[execution]
temporary_root = "$HOME/data/scratch"
TOML
snug server start "$@"

fails() {
  if "$@"; then echo "it should have failed: $*" >&2 && exit 1; fi
}
until_true() {
  timeout 60 sh -c "until $1; do sleep 0.1; done"
}

# A batch of which only the counts and the digests of its commands are left.
fails snug map --job pruned -- test {} != b ::: a b c
snug gc --older-than 0s

# Each outcome.
snug run --job greet --key once --env WHO=wörld -c 'echo "hello, $WHO"; echo aside >&2'
fails snug run --job flaky --retries 1 -c 'echo "try $SNUG_ATTEMPT"; exit 3'
fails snug run --job slow --timeout 200ms -- sleep 60
fails snug run --job hog --memory 64M -- node -e 'b = Buffer.alloc(2e8, 1); setTimeout(() => b, 3e4)'
fails snug run --job orphan --no-rerun -c 'kill -9 $PPID'
id=$(snug submit --job unwanted -c 'touch begun; sleep 60')
until_true '[ -e begun ]'
snug cancel "$id"
fails snug wait "$id"
snug run --job raised --oom-exit-code 42 -c '[ "$SNUG_ATTEMPT" -gt 1 ] || exit 42'
snug wait "$(snug submit --job chatty -c 'seq -f %0999g 150')"
snug run --job unpack --scratch-inodes 100 -c 'touch "$TMPDIR/a" "$TMPDIR/b"'
nice snug run --job part --cpus 0.5 --stdout part.out --creates half --oom-exit-code 42 \
  --creates scratch -c '[ ! -e half ] && touch half && echo whole && [ "$SNUG_ATTEMPT" -gt 1 ] || exit 42'

snug map --job slots --on-end 'echo "$SNUG_ENDED_STATE"' -- echo {} {%} ::: a

# What jobs learn, in a project and outside one.
echo data >input.txt
snug map --job percentile --sizing percentile --input input.txt -- sleep {} ::: 0.3 0.3 0.3 0.3 0.3
snug run --job counter -- wc -l input.txt
snug map --job adaptive --max-failures 5 -- sleep {} ::: 0.3 0.3 0.3
{
  printf 'name\tstatus\tmemory\trealtime\t%%cpu\tpeak_rss\n'
  printf 'ALIGN (%s)\tCOMPLETED\t1 GB\t1h\t95%%\t%s MB\n' a 300 b 320 c 310 d 290 e 305
} >trace.txt
snug import trace.txt
cat >/srv/project/snug.toml <<TOML
[jobs.report]
command = 'echo "report for \$SNUG_PERIOD"'
cwd = "$HOME/data"
schedule = "0 $(date -u -d '6 hours' +%-H) * * *"
timezone = "UTC"
TOML
(cd /srv/project && snug schedule apply && snug wait "$(snug fill report --from "$(date -u -d '2 days ago' +%F)")")

# A plan that is half done, and other files that snug writes for its users.
echo app >wanted.list
cat >graph.json <<'JSON'
{ "steps": {
  "lib": { "command": "echo lib >>built" },
  "app": { "needs": ["lib"], "command": "[ -e mended ] && echo app >>built" } } }
JSON
echo '{ "default": 100 }' >footprints.json
snug shard --build-list wanted.list --graph graph.json --footprints footprints.json --shards 1 --out-dir plan
fails snug plan run plan
snug admit --domain scratch --footprint 100 --holder gone -- true
snug snapshot --nodes nodes.txt --partitions partitions.txt --complete \
  --observed-at 2026-01-01T12:00:00Z >snapshot.json
snug shims shims

# Tokens, and a worker that has since gone away.
snug token create --role worker --name lab >worker.token
snug token create --role read --name viewer >read.token
snug token create --role submit --name former >revoked.token
snug token revoke former
address=$(snug server status --json | node -p 'JSON.parse(fs.readFileSync(0)).url')
SNUG_HOME=$HOME/lab SNUG_SERVER=$address SNUG_TOKEN=$(cat worker.token) \
  snug worker --name lab-1 --cpus 1 --memory 1G --limits watchdog --label pool=lab &
worker=$!
snug run --job remote --on pool=lab --wait-for-worker -- echo from afar
# A job that learns its shape, and whose later runs overlap and are paused as they peak together.
cat >spike.js <<'JS'
const held = [];
const grow = () => held.push(Buffer.alloc(4e6, 1)) < 100 && setTimeout(grow, 10);
setTimeout(grow, 2000);
JS
for runs in 1 1 1 4; do
  snug map --job packed --on pool=lab --cpus 0.25 -- node spike.js ::: $(seq $runs)
done
snug ls --job packed | grep paused
kill $worker
wait $worker

# Work that is left for a later release. The first ends while no server runs.
snug submit --job overnight --scratch-inodes 100 -c \
  'touch begun-too "$TMPDIR/a"; until [ -e morning ]; do sleep 0.1; done; echo done overnight; exit 7'
until_true '[ -e begun-too ]'
snug pause
first=$(echo stored input | snug submit --job reader --stdin - --priority 3 --expire 7d -- cat)
WHO=again snug submit --job follower --after "$first" -c 'echo "hello $WHO"'
snug submit --job remote --on pool=lab -- echo from afar again
batch=$(snug sbatch --parsable -J opener -o /dev/null --wrap true)
snug sbatch -J closer -o /dev/null -d "afterany:$batch" --kill-on-invalid-dep=yes --wrap true
snug map --detach --job adaptive -- echo {} ::: a b
snug map --detach -j 4 --job writer --stdout {}.out --creates {}.made -- touch {}.made ::: c d
held=$(snug map --detach --job held --on-end 'echo "$SNUG_ENDED_RUN"' -- echo {} {%} ::: e)
snug pause "$held"
snug server stop
touch morning
until_true "grep -q '\"warden\":null' '$SNUG_HOME'/scratch/*"
rm begun begun-too morning
