name: tfwave
description: Installs tfwave, and runs one step of its workflows. docs/ci.md says what to fill in.

inputs:
  # Fill these two in here. A pull request from a fork cannot read the repository's variables.
  archive-url:
    description: The address of a tfwave release archive
    default: ""
  archive-sha256:
    description: The SHA-256 of that archive
    default: ""
  command:
    description: diff, review, propose, apply, sweep, notify or judge. The script tfwave-ci describes each
    required: true
  base:
    description: The commit to compare with
    default: ""
  policy:
    description: The folder of Rego policies. Without it, tfwave.toml decides
    default: ""
  approved:
    description: For apply, the digest that propose gave
    default: ""
  shard:
    description: For sweep, the shard as I/N
    default: 0/1

outputs:
  base:
    description: From propose, the commit that it compared with
    value: ${{ steps.run.outputs.base }}
  digest:
    description: From propose, a digest of the plan's report. It is empty if there is nothing to apply
    value: ${{ steps.run.outputs.digest }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        ARCHIVE_URL: ${{ inputs.archive-url }}
        ARCHIVE_SHA256: ${{ inputs.archive-sha256 }}
      run: exec "$GITHUB_ACTION_PATH/install"
    - id: run
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        BASE: ${{ inputs.base }}
        POLICY: ${{ inputs.policy }}
        APPROVED: ${{ inputs.approved }}
        SHARD: ${{ inputs.shard }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ github.token }}
      run: exec "$GITHUB_ACTION_PATH/tfwave-ci" "$COMMAND"
