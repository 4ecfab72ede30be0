#!/bin/sh
# Starts a fresh team of three containers, each with a daemon and a session.
# "playground.sh down" removes it.
set -eu
cd "$(dirname "$0")"

compose() {
	if docker compose version >/dev/null 2>&1; then
		set -- docker compose --project-name meshd-playground --file playground.yaml "$@"
	else
		set -- docker-compose --project-name meshd-playground --file playground.yaml "$@"
	fi
	"$@"
}

# on NAME COMMAND... runs a command on a machine.
on() {
	machine=$1
	shift
	docker exec --interactive "meshd-$machine" "$@"
}

# await NAME COUNT PATTERN waits until a machine's status matches that many times.
await() {
	for _ in $(seq 150); do
		if [ "$(on "$1" meshd status --json </dev/null 2>/dev/null | grep -Eo "$3" | wc -l)" -ge "$2" ]; then
			return
		fi
		sleep 0.2
	done
	echo "$1's status never showed $3; see docker logs meshd-$1" >&2
	exit 1
}

case ${1:-up} in
up) ;;
down)
	compose down --rmi all
	exit
	;;
*)
	echo "usage: $0 [up|down]" >&2
	exit 2
	;;
esac

docker version >/dev/null
programs=$(mktemp -d)
trap 'rm -rf "$programs"' EXIT
echo "building meshd"
CGO_ENABLED=0 GOOS=linux go build -o "$programs/" ../../cmd/meshd ../../cmd/meshd-hook
compose down 2>/dev/null
docker image rm meshd-playground >/dev/null 2>&1 || true
docker build --quiet --force-rm --tag meshd-playground --file Dockerfile "$programs" >/dev/null
compose up --detach

for name in ana ben cy; do
	await $name 1 '"running": ?true'
done
on ana meshd init playground --name ana </dev/null >/dev/null
for member in ben:steer cy:member; do
	name=${member%:*}
	on ana meshd invite --role "${member#*:}" </dev/null 2>/dev/null | sed -n 's/^ *meshd join //p' |
		on "$name" meshd join - --name "$name" >/dev/null
done
for name in ana ben cy; do
	echo '{"event":"start","session":"agent"}' | on $name meshd-hook generic
	await $name 2 '"connected": ?true'
done

echo
on ana meshd members </dev/null
cat <<EOT

Pause everyone from ben's machine, then try a tool call on cy's:

  docker exec meshd-ben meshd pause all "prod migration is running"
  echo '{"event":"pre-tool","session":"agent"}' | docker exec -i meshd-cy meshd-hook generic
  docker exec meshd-ana meshd resume all

Put a machine to sleep with docker pause meshd-cy, and wake it with docker unpause.
Remove everything with $0 down
EOT
