# Copy this to .github/workflows/ in the Terraform repository. docs/nightly.md says what to fill in.
name: Drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency: drift

defaults:
  run:
    shell: bash

jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    container:
      image: ${{ vars.TFWAVE_IMAGE }}
      # The runner's folders are not writable for the image's own user.
      options: --user root
    permissions:
      contents: read
      id-token: write
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.DRIFT_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Fetch the last whole sweep
        uses: actions/cache/restore@v4
        with:
          path: .drift-baseline
          key: drift-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: drift-
      - name: Sweep
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # Drift (2) and failed roots (1) are for the report to judge. This step fails only for an unfinished shard.
        run: |
          baseline=()
          if [[ -d .drift-baseline ]]; then baseline=(--baseline .drift-baseline); fi
          tfwave drift --shard "$SHARD" --out drift-shard --root-timeout 900 "${baseline[@]}" || true
          grep --quiet '"finished":"' drift-shard/sweep.json
      - name: Keep the summaries, and not the plans, which hold secrets
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: |
            drift-shard/sweep.json
            drift-shard/summaries
          overwrite: true
          retention-days: 1

  report:
    needs: sweep
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.TFWAVE_IMAGE }}
      options: --user root
    steps:
      # Tonight's sweep is tomorrow's baseline, and a cache is restored to the path from which it was saved.
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: .drift-baseline
      - if: ${{ needs.sweep.result == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: .drift-baseline
          key: drift-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Write the reports
        run: |
          tfwave show .drift-baseline --format markdown >>"$GITHUB_STEP_SUMMARY" || true
          tfwave show .drift-baseline --format html >drift.html || [[ -s drift.html ]]
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: drift.html
          overwrite: true
      - name: Fail for drift, a failed root or a missing shard
        run: tfwave show .drift-baseline --detailed-exitcode
