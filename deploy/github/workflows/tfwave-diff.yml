# What a pull request changes in every root. It uses no secrets, so it is safe on pull requests from forks.
name: tfwave diff

on: pull_request

permissions:
  contents: read

jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/tfwave
        with:
          command: diff
          base: origin/${{ github.base_ref }}
