#!/bin/bash
# Wrote ./store: ana's store in the middle of a stop, as the programs of release 2 left it.
# usage, as root on Linux: write.sh FOLDER-WITH-THE-TWO-PROGRAMS NEW-FOLDER
set -euo pipefail
if [ $$ != 1 ]; then
	exec unshare --pid --fork --kill-child --mount-proc --net --uts env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin bash "$0" "$(realpath "$1")" "$(realpath -m "$2")"
fi
mount -t tmpfs none /home
mkdir /home/{ana,ben,cy,bin}
cp "$1/meshd" "$1/meshd-hook" /home/bin
echo 00000000-0000-4000-8000-000000000002 >/home/boot
mount --bind /home/boot /proc/sys/kernel/random/boot_id
hostname laptop
ip link set lo up
cd /home
PATH=/home/bin:$PATH

as() { HOME=/home/$1 meshd "${@:2}"; }
eventually() {
	for _ in $(seq 300); do "$@" >/dev/null 2>&1 && return || sleep 0.1; done
	return 1
}
has() { as "$1" "$2" --json | jq -e "$3"; }
# hook MACHINE EVENT SESSION [MORE-JSON]
hook() { HOME=/home/$1 meshd-hook generic <<<"{\"event\":\"$2\",\"session\":\"$3\"${4:+,$4}}"; }
# run MACHINE PORT
run() {
	HOME=/home/$1 meshd run --listen "127.0.0.1:$2" 2>/dev/null &
	eventually has "$1" status .running
}

as ana init acme --name ana >/dev/null
store=/home/ana/.local/share/meshd
printf 'private_paths = ["~/personal"]\naccept_stops = "kill"\nhistory_days = 30\n' >>$store/config.toml
run ana 7001
daemon=$!
as ben join "$(as ana invite --role steer --json | jq -r .ticket)" --name ben
as cy join "$(as ana invite --uses 3 --json | jq -r .ticket)" --name cy
run ben 7002
run cy 7003
as ana pass ci >/dev/null
as ana web token >/dev/null
for name in ana ben cy; do eventually has $name status '[.peers[] | select(.connected)] | length == 2'; done

mkdir ana/personal
git init -q ana/shop
git -C ana/shop remote add origin https://example.com/acme/shop.git
hook ana start builder '"cwd":"/home/ana/shop","lane":"OPS-152/build"'
hook ana start free '"cwd":"/home/ana/shop"'
hook ana start private '"cwd":"/home/ana/personal"'
hook ana start done '"cwd":"/home/ana/shop"'
hook ana end done
hook ben start bens '"cwd":"/home/ben"'
eventually has ben sessions 'any(.id == "builder")'

wait=(--timeout 20s)
as ben pause all deploying "${wait[@]}"
hook ana pre-tool free '"tool":"Read"'
as ben resume all deployed "${wait[@]}"
as ana veto repo:acme/shop "release freeze" --command 'git push*' --path 'migrations/**' --key freeze --for 30d "${wait[@]}"
as ben veto all "no shell" --tool Bash --key shell "${wait[@]}"
as ben lift --key shell "${wait[@]}"
as ben pause lane:OPS-9 "the build is broken" --also-new --for 2h "${wait[@]}"
as cy pause all "a member's" "${wait[@]}" || true
as cy tell lane:OPS-152/review "check the retry logic" "${wait[@]}"
as cy tell all "lunch at one: café" "${wait[@]}"
hook ana prompt free
hook ana pre-tool free '"tool":"Bash","command":"git push origin main","cwd":"/home/ana/shop"'
as ana tell free "not shown yet" "${wait[@]}"

hook ana pre-tool builder '"tool":"Bash","command":"sleep 600","call":"1","cwd":"/home/ana/shop"'
HOME=/home/ana MESHD_SESSION=builder sleep 600 &
as ben stop lane:OPS-152/build "production is down" "${wait[@]}"
eventually has ana history 'any(.event == "suspended")'
eventually grep -q bens $store/daemon/presence.json

# The power fails.
kill -KILL $daemon
mkdir "$2"
tar -C $store --exclude socket --exclude bell -c . | tar -C "$2" -x
