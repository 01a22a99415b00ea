# Plans a trusted pull request into one comment. After a merge, it plans again, and applies once that is approved.
name: tfwave plan

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: tfwave-plan-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

# Each job ends before its credentials do, which is after 60 minutes.
jobs:
  review:
    # Planning runs the branch's code with credentials, so only people who can push here get a plan.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.type != 'Bot'
    runs-on: ubuntu-latest
    timeout-minutes: 55
    permissions: { contents: read, id-token: write, pull-requests: write }
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: ./.github/actions/tfwave
        with:
          command: review
          base: origin/${{ github.base_ref }}
          policy: policy

  propose:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 55
    permissions: { actions: read, contents: read, id-token: write }
    outputs:
      base: ${{ steps.plan.outputs.base }}
      digest: ${{ steps.plan.outputs.digest }}
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - id: plan
        uses: ./.github/actions/tfwave
        with:
          command: propose
          base: ${{ github.event.before }}
          policy: policy

  apply:
    needs: propose
    if: needs.propose.outputs.digest != ''
    # Give this environment required reviewers.
    environment: production
    runs-on: ubuntu-latest
    timeout-minutes: 55
    permissions: { contents: read, id-token: write }
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.APPLY_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: ./.github/actions/tfwave
        with:
          command: apply
          base: ${{ needs.propose.outputs.base }}
          approved: ${{ needs.propose.outputs.digest }}
          policy: policy
