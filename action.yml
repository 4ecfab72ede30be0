name: meshd
description: Builds meshd and meshd-hook from this action's own checkout, and puts them on the PATH.
runs:
  using: composite
  steps:
    # A job that has a Go keeps it. That one fetches the version which go.mod names, for this build alone.
    - id: go
      shell: bash
      run: echo "path=$(command -v go)" >>"$GITHUB_OUTPUT"
    - if: steps.go.outputs.path == ''
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - shell: bash
      env:
        CGO_ENABLED: "0"
        GOTOOLCHAIN: auto
        GOWORK: "off"
        GOOS: ""
        GOARCH: ""
      run: |
        go build -C "$GITHUB_ACTION_PATH" -mod=readonly -ldflags='-s -w' -o "$RUNNER_TEMP/meshd/" ./cmd/meshd ./cmd/meshd-hook
        echo "$RUNNER_TEMP/meshd" >>"$GITHUB_PATH"
