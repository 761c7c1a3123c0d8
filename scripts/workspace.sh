# shellcheck shell=bash
# What Cargo knows about the workspace. To be sourced from the project's root.

# Applies a filter of jq to the workspace's metadata.
workspace() {
    cargo metadata --format-version 1 --no-deps | jq --raw-output "$1"
}

# Cargo's options, one a line, for a build that is only a check: it shares the dependencies that the tests have
# compiled, and does not optimise our own crates.
quick_build_options() {
    workspace '"--config=profile.dev.package.\(.packages[].name).opt-level=0"'
}

# Makes a bare repository at this path, whose one commit is the checkout as it is.
snapshot() {
    git init --quiet --bare --initial-branch main "$1"
    local git=(git --git-dir "$1" --work-tree . -c user.name=check -c user.email=check@localhost)
    "${git[@]}" add --all
    "${git[@]}" commit --quiet --no-gpg-sign --message "The checkout as it is"
}
