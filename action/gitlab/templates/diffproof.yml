spec:
  inputs:
    source:
      description: The git URL of diffproof.
    ref:
      description: The commit of diffproof to install.
    name:
      description: The job's name. Give each diffproof job of a pipeline its own.
      default: diffproof
    stage:
      default: test
    image:
      description: It needs git, and Python 3.11 or later.
      default: python:3.13
    checks:
      description: >-
        Any of syntax, type, lint, architecture, constraint, integrity, test, behavior and coverage.
        By default the first five, or all if `tests` is set.
      default: ""
    python:
      description: The project's interpreter or virtualenv. By default, the one that is found.
      default: ""
    tests:
      description: Also run the tests and the changed code. The runner must be able to start a sandbox.
      options: ["true", "false"]
      default: "false"
    fixes:
      description: Look for fixes, and offer those that are verified.
      options: ["true", "false"]
      default: "true"
    model:
      description: A model for the fix agent, as litellm names it. By default, none.
      default: ""
    fail-on:
      description: What fails the job. By default, as the settings say.
      options: ["", error, warning, never]
      default: ""
    max-comments:
      description: The most inline comments on a merge request, up to 50.
      default: "20"
---
"$[[ inputs.name ]]":
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  interruptible: true
  variables:
    DIFFPROOF_SOURCE: $[[ inputs.source ]]
    DIFFPROOF_REF: $[[ inputs.ref ]]
    DIFFPROOF_CI_NAME: $[[ inputs.name ]]
    DIFFPROOF_CI_CHECKS: $[[ inputs.checks ]]
    DIFFPROOF_CI_PYTHON: $[[ inputs.python ]]
    DIFFPROOF_CI_TESTS: $[[ inputs.tests ]]
    DIFFPROOF_CI_FIXES: $[[ inputs.fixes ]]
    DIFFPROOF_CI_MAX_COMMENTS: $[[ inputs.max-comments ]]
    DIFFPROOF_CI_FAIL_ON: $[[ inputs.fail-on ]]
    DIFFPROOF_MODEL: $[[ inputs.model ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # GitLab shows a Code Quality report only beside one from the target branch.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - own="$(mktemp -d)"
    - git init --quiet "$own/source"
    - git -C "$own/source" fetch --quiet --depth=1 -- "${DIFFPROOF_SOURCE:?}" "${DIFFPROOF_REF:?}"
    - git -C "$own/source" checkout --quiet --detach FETCH_HEAD
    - python3 -I "$own/source/action/install.py" "$own/env"
    - '"$own/env/bin/python" -I -m diffproof ci'
  artifacts:
    when: always
    paths: [diffproof-report.json, diffproof-report.html]
    reports:
      codequality: gl-code-quality-report.json
