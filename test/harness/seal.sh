# Runs as process 1 of new namespaces, and seals them off for one test:
#   seal.sh STAGE PROGRAMS HARNESSES TEST ARGUMENT...
# STAGE is an empty folder, in which the test's /tmp is put together.
set -eu
stage=$1 programs=$2 harnesses=$3 test=$4
shift 4

ip link set lo up
mount -t tmpfs tmpfs "$stage"
cd "$stage"
mkdir etc harnesses
mount --bind -o ro "$harnesses" harnesses
# A copy, so that a test can take the hook away.
cp -R "$programs" programs
cp "$test" test

# No harness may find this machine's own settings, home or sockets.
for file in alternatives ld.so.cache os-release ssl terminfo; do
	[ ! -e "/etc/$file" ] || cp -R "/etc/$file" etc
done
echo 'root:x:0:0::/tmp:/bin/bash' >etc/passwd
echo 'root:x:0:' >etc/group
echo '127.0.0.1 localhost' >etc/hosts
mount -t tmpfs tmpfs /run
mount --bind etc /etc
# Moved, not bound: Codex's sandbox covers every path that the mount table gives
# for its sockets, and fails on one that is hidden.
mount --no-mtab --move "$stage" /tmp
cd /tmp

# This shell stays, to reap the orphans. When it ends, so does every other process.
/tmp/test "$@"
exit
