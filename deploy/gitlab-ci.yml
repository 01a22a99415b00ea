# Plans a merge request into one comment. After a merge, it plans again, and applies once that is approved.
# Include this from .gitlab-ci.yml. docs/ci.md says what to fill in.

.tfwave:
  image:
    name: $TFWAVE_IMAGE
    entrypoint: [""]
  # The ID token, and so the credentials, last as long as the job may.
  timeout: 55m
  id_tokens:
    AWS_ID_TOKEN:
      aud: sts.amazonaws.com
  variables:
    GIT_DEPTH: "0"
    POLICY: policy
    AWS_ROLE_ARN: $PLAN_ROLE_ARN
    AWS_WEB_IDENTITY_TOKEN_FILE: /tmp/aws-id-token
  before_script:
    - (umask 077 && printenv AWS_ID_TOKEN >"$AWS_WEB_IDENTITY_TOKEN_FILE")
    # The runner's checkout belongs to another user than the image's.
    - git config --global --add safe.directory "$CI_PROJECT_DIR"

tfwave-review:
  extends: .tfwave
  stage: test
  interruptible: true
  rules:
    # Planning runs the branch's code with credentials, so a fork gets no plan.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  script:
    - BASE=$CI_MERGE_REQUEST_DIFF_BASE_SHA PULL_REQUEST=$CI_MERGE_REQUEST_IID tfwave-ci review

tfwave-propose:
  extends: .tfwave
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - BASE=$CI_COMMIT_BEFORE_SHA tfwave-ci propose
  artifacts:
    reports:
      # A commit and a digest. The plan itself holds secrets, and is not kept.
      dotenv: tfwave.env

tfwave-apply:
  extends: .tfwave
  stage: deploy
  needs: [tfwave-propose]
  # Protect this environment, so that only its approvers can start the job.
  environment: production
  resource_group: tfwave-apply
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: false
  variables:
    AWS_ROLE_ARN: $APPLY_ROLE_ARN
  script:
    - BASE=$base APPROVED=$digest tfwave-ci apply
