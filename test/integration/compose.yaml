# The machines of the container scenarios. test/internal/testbed sets the variables,
# so that each run has a project, an image and subnets of its own:
#
#   go test ./test/integration -run Compose -v
#
# For a team to try by hand, run playground.sh.

x-machine: &machine
  image: ${MESHD_IMAGE:?}
  # The tests start and stop each daemon with docker exec.
  command: [helper, idle]
  cap_drop: [ALL]
  # For partitions, which edit the container's own table of neighbours.
  cap_add: [NET_ADMIN]
  networks: [office]

services:
  ana:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-ana
  ben:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-ben
  cy:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-cy
  dee:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-dee
  eli:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-eli
  hub:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-hub
    networks: [office, remote]
    # Only meshd may carry anything between the two networks.
    sysctls:
      net.ipv4.ip_forward: 0
  fay:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-fay
    networks: [remote]
  gus:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-gus
    networks: [remote]
  # An engine that filters bridged traffic drops IPv4 multicast on an internal
  # network. These two also have link-local IPv6, over which mDNS reaches the
  # same network and no further.
  lou:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-lou
    sysctls: &link-local
      net.ipv6.conf.all.disable_ipv6: 0
  mia:
    <<: *machine
    container_name: ${MESHD_PROJECT:?}-mia
    sysctls: *link-local

networks:
  office:
    internal: true
    ipam:
      config:
        - subnet: ${MESHD_OFFICE:?}.0/24
  remote:
    internal: true
    ipam:
      config:
        - subnet: ${MESHD_REMOTE:?}.0/24
