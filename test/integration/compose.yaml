# The machines of the container scenarios. internal/testbed sets the variables,
# so that each run has a project, an image and subnets of its own:
#
#   go test ./test/integration -run Compose -v
#
# For a team to try by hand, run playground.sh.

x-machine: &machine
  image: ${MESHD_IMAGE:?}
  # The tests start and stop each daemon with docker exec.
  command: [valet, idle]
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
