# Checks every root for drift each night, and tells the owners what is new.
name: tfwave drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency: tfwave-drift

jobs:
  sweep:
    runs-on: ubuntu-latest
    # The credentials last 60 minutes. If a shard needs longer, add shards.
    timeout-minutes: 55
    permissions: { contents: read, id-token: write }
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - name: Fetch the last whole sweep, as the baseline
        uses: actions/cache/restore@v4
        with:
          path: .drift-sweep
          key: drift-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: drift-
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: ./.github/actions/tfwave
        with:
          command: sweep
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - name: Keep the summaries, which hold no secrets
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: .drift-shard
          include-hidden-files: true
          overwrite: true
          retention-days: 1

  report:
    needs: sweep
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v5
        with: { pattern: shard-*, path: .drift-sweep }
      - uses: ./.github/actions/tfwave
        with: { command: notify }
        env:
          SLACK_WEBHOOK: ${{ secrets.SLACK_WEBHOOK }}
          OWNER_WEBHOOKS: ${{ secrets.OWNER_WEBHOOKS }}
      # This is skipped if a message could not be sent, so that its drift is still new tomorrow.
      - name: Keep a whole sweep as the next baseline
        if: needs.sweep.result == 'success'
        uses: actions/cache/save@v4
        with:
          path: .drift-sweep
          key: drift-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: { name: report, path: drift.html, overwrite: true }
      - uses: ./.github/actions/tfwave
        with: { command: judge }
