# To build the packages into dist/: goreleaser release --snapshot --clean
version: 2
project_name: meshd

before:
  hooks:
    - .ci/completions

builds:
  - &program
    id: meshd
    main: ./cmd/meshd
    binary: meshd
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X meshd/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: meshd-hook
    main: ./cmd/meshd-hook
    binary: meshd-hook

# Both programs go in one folder, since meshd looks for the hook beside itself.
archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README*
      - LICENSE*
      - docs/*.md
      - completions/meshd.*

nfpms:
  - formats: [deb]
    maintainer: The meshd authors
    description: The pause button for a team's coding agents
    section: devel
    contents:
      - src: completions/meshd.bash
        dst: /usr/share/bash-completion/completions/meshd
      - src: completions/meshd.zsh
        dst: /usr/share/zsh/vendor-completions/_meshd
      - src: completions/meshd.fish
        dst: /usr/share/fish/vendor_completions.d/meshd.fish
      - src: docs/*.md
        dst: /usr/share/doc/meshd/

# The packages are built, and published nowhere.
release:
  disable: true

checksum:
  name_template: checksums.txt
