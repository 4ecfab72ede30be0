# Three machines to try meshd on. playground.sh builds their image, starts them
# and makes them a team.

x-machine: &machine
  image: meshd-playground
  cap_drop: [ALL]
  networks: [office]

services:
  ana:
    <<: *machine
    container_name: meshd-ana
  ben:
    <<: *machine
    container_name: meshd-ben
  cy:
    <<: *machine
    container_name: meshd-cy

networks:
  office:
    internal: true
